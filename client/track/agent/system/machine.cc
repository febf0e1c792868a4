#include "client/track/agent/system/machine.h"

#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "client/track/agent/system/network.h"

namespace trackd {
namespace {

constexpr double kMiB = 1 << 20;

std::string ReadProc(int64_t pid, std::string_view name) {
  return ReadFile(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

// The words of `text` as numbers; 0 for those that are none.
std::vector<double> NumbersIn(std::string_view text) {
  std::vector<double> numbers;
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) numbers.push_back(ParseNumber<double>(word).value_or(0));
  return numbers;
}

// Those on the line that starts with `label`.
std::vector<double> NumbersAfter(std::string_view label, std::string_view text) {
  for (const std::string_view line : Split(text, '\n')) {
    if (line.starts_with(label)) return NumbersIn(line.substr(label.size()));
  }
  return {};
}

// Adds the first of them, in units of `unit`, to a reading.
void AddFirst(const std::vector<double>& numbers, double unit, const std::string& tag,
              Readings& readings) {
  if (!numbers.empty()) readings[tag] += numbers.front() / unit;
}

// `pid` comes first.
std::vector<int64_t> Family(int64_t pid) {
  std::vector<int64_t> family = {pid};
  for (size_t i = 0; i < family.size(); ++i) {
    for (const std::string& thread : ListDirectory(fmt::format("/proc/{}/task", family[i]))
                                         .value_or(std::vector<std::string>())) {
      for (const double child :
           NumbersIn(ReadProc(family[i], fmt::format("task/{}/children", thread))))
        family.push_back(static_cast<int64_t>(child));
    }
  }
  return family;
}

// A process's totals include those of the children that it has reaped.
void CountProcess(int64_t pid, double ticks_per_second, Readings& totals) {
  // After the program's name, which may hold anything.
  constexpr size_t kUserTicks = 11;
  const std::string stat = ReadProc(pid, "stat");
  const std::vector<double> fields = NumbersIn(std::string_view(stat).substr(stat.rfind(')') + 1));
  for (size_t i = kUserTicks; i < std::min(kUserTicks + 4, fields.size()); ++i)
    totals["cpu/cores"] += fields[i] / ticks_per_second;

  const std::string io = ReadProc(pid, "io");
  AddFirst(NumbersAfter("read_bytes:", io), kMiB, "disk/read_mib_per_s", totals);
  AddFirst(NumbersAfter("write_bytes:", io), kMiB, "disk/written_mib_per_s", totals);
}

void CountNetwork(Readings& totals) {
  const std::vector<NetworkDevice> devices = ListNetworkDevices();
  if (devices.empty()) return;
  double& received = totals["network/received_mib_per_s"];
  double& sent = totals["network/sent_mib_per_s"];
  for (const NetworkDevice& device : OutermostDevices(devices)) {
    received += static_cast<double>(device.received_bytes) / kMiB;
    sent += static_cast<double>(device.sent_bytes) / kMiB;
  }
}

void ReadMemory(int64_t pid, Readings& readings) {
  constexpr double kKiBPerGiB = 1 << 20;
  for (const int64_t member : Family(pid))
    AddFirst(NumbersAfter("VmRSS:", ReadProc(member, "status")), kKiBPerGiB,
             member == pid ? "memory/gib" : "memory/children_gib", readings);
  const std::string machine = ReadFile("/proc/meminfo").value_or("");
  AddFirst(NumbersAfter("MemAvailable:", machine), kKiBPerGiB, "memory/machine_free_gib", readings);
}

}  // namespace

Readings MachineMeter::Count() const {
  const auto ticks_per_second = static_cast<double>(sysconf(_SC_CLK_TCK));
  Readings totals;
  for (const int64_t member : Family(pid_)) CountProcess(member, ticks_per_second, totals);
  CountNetwork(totals);

  // User, nice and system; then, after idle and waiting, interrupts of two kinds.
  const std::vector<double> ticks = NumbersAfter("cpu ", ReadFile("/proc/stat").value_or(""));
  if (ticks.size() > 6) {
    const double busy = (ticks[0] + ticks[1] + ticks[2] + ticks[5] + ticks[6]) / ticks_per_second;
    totals["cpu/machine_percent"] = 100 * busy / static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
  }
  return totals;
}

void MachineMeter::Read(Readings& readings) {
  const Readings before = std::exchange(last_, Count());
  const double seconds = std::exchange(since_last_, {}).elapsed().count();
  for (const auto& [tag, total] : last_) {
    // A total falls when a descendant leaves the family.
    if (const auto earlier = before.find(tag); earlier != before.end())
      readings[tag] = std::max(total - earlier->second, 0.0) / seconds;
  }
  ReadMemory(pid_, readings);
  std::error_code error;
  const std::filesystem::space_info disk =
      std::filesystem::space(fmt::format("/proc/{}/cwd", pid_), error);
  if (!error) readings["disk/free_gib"] = static_cast<double>(disk.available) / kGiB;
}

}  // namespace trackd
