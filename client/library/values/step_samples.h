#pragma once

#include <string>
#include <vector>

#include "client/library/values/encode.h"

namespace trackd {

// Keeps the samples that one tag gets at one step, such as images, from superseding each other.
//
// A series has one value for each step, so each new sample is written in a value that repeats the
// step's earlier samples. That gets more expensive with every sample, so a value has a limit. When
// it is full, the next samples go to the tag "TAG/part 2", and so on. Not thread-safe.
class StepSamples {
 public:
  // Returns the tb.Event to write for `value`. A value that is not a sample replaces the step's.
  std::string Add(std::string_view tag, int64_t step, double wall_time, const EncodedValue& value);

  // The step of the last value, or -1.
  int64_t step() const { return step_; }

 private:
  int64_t step_ = -1;
  // How many values the step's samples have filled or begun.
  int64_t parts_ = 0;
  // The kind and the samples of the last value, while it has room for more.
  SampleKind kind_ = SampleKind::kNone;
  std::vector<Sample> samples_;
};

}  // namespace trackd
