// Decides which log file a writer means, and which rank and place a new file gets.
#pragma once

#include <string>

#include "storage/tables/log_files.h"
#include "storage/tables/sources.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// The key that all versions of the file share. InvalidArgument: the name is not acceptable.
StatusOr<std::string> LogFileKey(const db::Writer& sender, const v1::LogFileName& name);

std::string LogFileId(std::string_view key, int64_t version);

// Creates an empty version of a file, and its source if it is an event file. The source's times
// are 0 until its first event is indexed.
StatusOr<db::LogFile> CreateLogFile(Transaction& tx, const db::Writer& sender,
                                    const v1::LogFileName& name, int64_t version);

}  // namespace trackd
