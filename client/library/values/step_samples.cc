#include "client/library/values/step_samples.h"

#include <fmt/format.h>

namespace trackd {
namespace {

constexpr size_t kMostSamples = 100;
// Filling a value writes about half of its count times its size.
constexpr size_t kMostCountTimesBytes = 8 << 20;

bool Fits(const std::vector<Sample>& samples, const EncodedValue& next) {
  // TensorBoard's audio tab fails on a tag whose steps have different numbers of sounds.
  if (next.kind == SampleKind::kSound) return false;
  // Videos are too large to repeat.
  if (next.kind == SampleKind::kVideo) return false;
  size_t bytes = next.fields.size();
  for (const Sample& sample : samples) bytes += sample.contents.size() + sample.caption.size();
  return samples.size() < kMostSamples && (samples.size() + 1) * bytes <= kMostCountTimesBytes;
}

}  // namespace

std::string StepSamples::Add(std::string_view tag, int64_t step, double wall_time,
                             const EncodedValue& value) {
  if (step != step_ || value.kind == SampleKind::kNone) *this = {};
  step_ = step;
  if (value.kind == SampleKind::kNone) return EncodeEvent(tag, step, wall_time, value);

  if (value.kind != kind_ || !Fits(samples_, value)) samples_.clear();
  if (samples_.empty()) ++parts_;
  kind_ = value.kind;
  if (Fits(samples_, value)) samples_.push_back(value.sample);

  const std::string part = parts_ == 1 ? std::string(tag) : fmt::format("{}/part {}", tag, parts_);
  if (samples_.size() < 2) return EncodeEvent(part, step, wall_time, value);
  return EncodeEvent(part, step, wall_time,
                     kind_ == SampleKind::kText ? JoinTexts(samples_) : JoinImages(samples_));
}

}  // namespace trackd
