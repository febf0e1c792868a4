#include "client/track/agent/system/sampler.h"

#include <algorithm>

#include "base/names.h"
#include "client/track/agent/system/gpus.h"
#include "trackd/tb/event.pb.h"

namespace trackd {
namespace {

// Steps are whole seconds, and /proc counts in hundredths.
constexpr Seconds kShortestInterval{1};
constexpr Seconds kLongestInterval{86400};
constexpr size_t kMostWaiting = 1000;

std::string ToEvent(const Readings& readings, int64_t step, double wall_time) {
  tb::Event event;
  event.set_step(step);
  event.set_wall_time(wall_time);
  for (const auto& [tag, reading] : readings) {
    tb::Value& value = *event.mutable_summary()->add_value();
    value.set_tag(tag);
    value.set_simple_value(static_cast<float>(reading));
  }
  return event.SerializeAsString();
}

}  // namespace

SystemSampler::SystemSampler(RunFolder run, Seconds interval)
    : run_(std::move(run)), interval_(std::clamp(interval, kShortestInterval, kLongestInterval)) {}

std::optional<Seconds> SystemSampler::Sample(double origin) {
  const WriterFolder folder = run_.writer(run_.first_writer_id());
  if (!subject_) {
    const StatusOr<WriterManifest> writer = LoadManifest<WriterManifest>(folder.manifest());
    if (!writer.ok() || !writer->parent_id.empty()) return std::nullopt;
    subject_.emplace(Subject{writer->process, MachineMeter(writer->process.pid),
                             EventSpool(run_, *writer, SpoolLimit())});
    return interval_;
  }
  if (CheckLiveness(subject_->process) != Liveness::kAlive || IsGone(folder.folder))
    return std::nullopt;

  static const Gpus kGpus = Gpus::Find();
  if (waiting_.size() == kMostWaiting) waiting_.pop_front();
  Readings& readings = waiting_.emplace_back(WallTime(), Readings()).second;
  subject_->machine.Read(readings);
  kGpus.Read(readings);
  for (; origin > 0 && !waiting_.empty(); waiting_.pop_front()) {
    const auto& [time, read] = waiting_.front();
    // A full spool is the trainer's to report.
    subject_->spool
        .Append(std::string(kSystemMode), ToEvent(read, static_cast<int64_t>(time - origin), time),
                time)
        .IgnoreError();
  }
  return interval_;
}

}  // namespace trackd
