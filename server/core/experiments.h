// Creating experiments and giving them params.
#pragma once

#include "server/core/notices.h"
#include "storage/metadata/experiments.h"

namespace trackd {

// As much of a command, a host's name or the like as is stored.
inline std::string Shortened(std::string_view text) {
  return std::string(Utf8Prefix(text, 16 << 10));
}

// Returns the experiment that has the given key, or else the given id; creates it if there is none.
StatusOr<int64_t> CreateOrJoinExperiment(Transaction& tx, const v1::Experiment& given, double now);

// Stores the valid params, and names each of the others in a notice.
Status AddParams(Transaction& tx, int64_t experiment,
                 const google::protobuf::Map<std::string, std::string>& params, bool replace,
                 Notices& notices);

}  // namespace trackd
