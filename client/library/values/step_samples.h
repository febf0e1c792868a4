#pragma once

#include <string>
#include <vector>

#include "client/library/values/encode.h"

namespace trackd {

// Keeps the texts, images or sounds that one tag gets at one step from superseding each other.
//
// A series has one value for each step, so each sample is written in a value that also has those
// before it. That costs more with every sample. So when a value is full, the next samples go to the
// tag "TAG/part 2", and so on. Not thread-safe.
class StepSamples {
 public:
  // The tb.Event to write for `value`. One that is no sample replaces what the step has.
  std::string Add(std::string_view tag, int64_t step, double wall_time, const EncodedValue& value);

  // That of the last value, or -1.
  int64_t step() const { return step_; }

 private:
  int64_t step_ = -1;
  // How many values the step's samples have filled or begun.
  int64_t parts_ = 0;
  // Of the last of those, while it has room.
  SampleKind kind_ = SampleKind::kNone;
  std::vector<std::string> samples_;
};

}  // namespace trackd
