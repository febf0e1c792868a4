#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>

#include "trackd/v1/feed.pb.h"

namespace trackd {

// Writes edits as the records of one event file, so that both of TensorBoard's loaders give the
// same result, whether they follow the file live or read it from the start. A new encoder may
// continue any file that an encoder wrote.
class EventEncoder {
 public:
  // The record with which the file must begin.
  static std::string Header(double wall_time);

  // Appends the records for `edits`, in order. Their ranks and modes are ignored.
  void Encode(std::span<const v1::SeriesEdit* const> edits, std::string& out);

 private:
  void EncodeCut(const v1::SeriesEdit& edit, std::string& out);
  void EncodeScalars(std::span<const v1::SeriesEdit* const> together, std::string& out);
  void EncodeEvents(const v1::SeriesEdit& edit, std::string& out);

  // The last step that this encoder wrote for each tag. For other tags, the file may hold anything.
  std::unordered_map<std::string, int64_t> last_steps_;
};

}  // namespace trackd
