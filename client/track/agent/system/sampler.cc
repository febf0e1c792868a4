#include "client/track/agent/system/sampler.h"

#include <algorithm>
#include <deque>
#include <thread>

#include "base/names.h"
#include "client/spool/event_spool.h"
#include "client/track/agent/system/gpus.h"
#include "client/track/agent/system/machine.h"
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

void SampleSystem(const RunFolder& run, Seconds interval, const std::atomic<double>& origin) {
  const WriterFolder folder = run.writer(run.first_writer_id());
  const StatusOr<WriterManifest> writer = LoadManifest<WriterManifest>(folder.manifest());
  if (!writer.ok() || !writer->parent_id.empty()) return;
  const auto await_next = [&] {
    std::this_thread::sleep_for(std::clamp(interval, kShortestInterval, kLongestInterval));
    return CheckLiveness(writer->process) == Liveness::kAlive && !IsGone(folder.folder);
  };

  MachineMeter machine(writer->process.pid);
  if (!await_next()) return;
  const Gpus gpus = Gpus::Find();
  EventSpool spool(run, *writer, SpoolLimit());
  std::deque<std::pair<double, Readings>> waiting;
  do {
    if (waiting.size() == kMostWaiting) waiting.pop_front();
    Readings& readings = waiting.emplace_back(WallTime(), Readings()).second;
    machine.Read(readings);
    gpus.Read(readings);
    for (; origin > 0 && !waiting.empty(); waiting.pop_front()) {
      const auto& [time, read] = waiting.front();
      // A full spool is the trainer's to report.
      spool
          .Append(std::string(kSystemMode),
                  ToEvent(read, static_cast<int64_t>(time - origin), time), time)
          .IgnoreError();
    }
  } while (await_next());
}

}  // namespace trackd
