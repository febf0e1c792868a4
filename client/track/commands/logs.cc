#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/names.h"
#include "base/text.h"
#include "client/track/commands/command.h"
#include "client/track/commands/commands.h"
#include "client/track/query/finder.h"
#include "client/track/remote/remote.h"
#include "client/track/terminal/terminal.h"
#include "storage/export/feed.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

constexpr Seconds kPollInterval{0.2};
// An agent reports a death first, and sends the last output then.
constexpr Seconds kLastWordsWithin{2};
// The most that --tail looks at, of each file.
constexpr int64_t kTailBytes = 4 << 20;

// Lets through what progress bars and coloured logs need, and no other control sequence.
std::string ForTerminal(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t plain = std::min(text.find_first_of("\n\r\t\b\033"), text.size());
    shown += Printable(text.substr(0, plain));
    text.remove_prefix(plain);
    if (text.empty()) break;
    size_t size = 1;
    if (text.front() == '\033') {
      const size_t end = text.starts_with("\033[") ? text.find_first_not_of("0123456789;?", 2)
                                                   : std::string_view::npos;
      if (end != std::string_view::npos) size = end + 1;
      const char kind = text[size - 1];
      if (kind == 'K' || kind == 'A' || (kind == 'm' && UsesColor())) shown += text.substr(0, size);
    } else {
      shown += text.front();
    }
    text.remove_prefix(size);
  }
  return shown;
}

// Prints one rank's output, which comes in pieces that may end anywhere.
class RankPrinter {
 public:
  // With a prefix, lines are printed whole, so that those of ranks do not mix.
  explicit RankPrinter(std::string prefix) : prefix_(std::move(prefix)) {}

  void Add(std::string_view piece) {
    pending_ += piece;
    const size_t end = pending_.find_last_of(prefix_.empty() ? "\n\r" : "\n");
    if (end == std::string::npos) return;
    Print(std::string_view(pending_).substr(0, end + 1));
    pending_.erase(0, end + 1);
  }

  void Finish() { Print(std::exchange(pending_, "") + (prefix_.empty() ? "" : "\n")); }

 private:
  void Print(std::string_view text) const {
    static const bool kOnTerminal = SizeOfTerminal(STDOUT_FILENO).has_value();
    const auto write = [](std::string_view part) {
      fmt::print("{}", kOnTerminal ? ForTerminal(part) : std::string(part));
    };
    if (prefix_.empty()) return write(text);
    for (std::string_view line : Split(text, '\n')) {
      if (line.ends_with('\r')) line.remove_suffix(1);
      if (line.empty()) continue;
      fmt::print("{}", Styled(prefix_, Style::kDim));
      // A progress bar's last state.
      write(fmt::format("{}\n", line.substr(line.rfind('\r') + 1)));
    }
  }

  const std::string prefix_;
  std::string pending_;
};

class Logs final : public Command {
 public:
  Logs()
      : Command("logs", "Print an experiment's console output",
                "If the job was restarted, the output of its attempts is printed in order.\n"
                "Example: track logs resnet -f --rank 3") {
    TakeExperiment(&experiment_);
    Flag("-f,--follow", &follow_, "Keep printing new output until the experiment ends");
    Option("--rank", "N", &rank_, "The rank (default: the lowest)");
    Flag("--all-ranks", &all_ranks_,
         "Print the output of all ranks, with the rank before each line");
    Option("-n,--tail", "N", &tail_, "Start with the last N lines");
  }

  Status Run() override {
    if (rank_ && all_ranks_) return Invalid("give --rank or --all-ranks, not both");
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    ASSIGN_OR_RETURN(v1::Experiment experiment, finder.Experiment(experiment_));
    Stopwatch since_killed;
    // The status is read before the files, so the last round has everything.
    for (bool first = true, away = false;; first = false) {
      Status status = PrintNew(finder.remote(), experiment.id(), first);
      if (experiment.status() != v1::STATUS_KILLED) since_killed.Restart();
      const bool more_may_come =
          experiment.status() == v1::STATUS_RUNNING ||
          (experiment.status() == v1::STATUS_KILLED && since_killed.elapsed() < kLastWordsWithin);
      if (status.ok() && (!follow_ || !more_may_come)) break;
      std::this_thread::sleep_for(kPollInterval);
      const StatusOr<v1::Experiment> now = finder.Experiment(ExperimentUid{experiment.id()});
      if (now.ok()) experiment = *now;
      status.Update(now.status());
      if (!status.ok() && (!follow_ || !absl::IsUnavailable(status))) return status;
      if (!std::exchange(away, !status.ok()) && away) Note(Message(status) + "; still trying");
    }
    for (auto& [rank, printer] : printers_) printer.Finish();
    if (!printed_.empty()) return OkStatus();
    return NotFound(
        "{} has no console output{}; output is recorded only by trackd.init in Python and by "
        "`track run`",
        Quoted(experiment.name()), rank_ ? " of that rank" : "");
  }

 private:
  Status PrintNew(Remote& remote, const std::string& experiment_id, bool first) {
    v1::ListLogFilesRequest request;
    request.set_experiment_id(experiment_id);
    ASSIGN_OR_RETURN(const v1::ListLogFilesResponse listed, remote.ListLogFiles(request));
    // Listed by rank, and then by name, which is by time.
    std::map<int32_t, std::vector<const v1::LogFile*>> by_rank;
    for (const v1::LogFile& file : listed.files()) {
      if (!IsConsoleFileName(file.path())) continue;
      if (!all_ranks_ && !rank_) rank_ = file.rank();
      if (all_ranks_ || file.rank() == *rank_) by_rank[file.rank()].push_back(&file);
    }
    for (const auto& [rank, files] : by_rank) {
      if (first && tail_) RETURN_IF_ERROR(SkipToTail(remote, files));
      RankPrinter& printer =
          printers_.try_emplace(rank, all_ranks_ ? fmt::format("[{}] ", rank) : "").first->second;
      for (const v1::LogFile* file : files) {
        int64_t& printed = printed_[file->id()];
        RETURN_IF_ERROR(
            CopyLogFile(remote, file->id(), printed, file->size(), [&](std::string_view piece) {
              printer.Add(piece);
              printed += std::ssize(piece);
              return OkStatus();
            }));
      }
    }
    std::fflush(stdout);
    return OkStatus();
  }

  Status SkipToTail(Remote& remote, const std::vector<const v1::LogFile*>& files) {
    int64_t wanted = *tail_;
    for (const v1::LogFile* file : std::views::reverse(files)) {
      const int64_t begin =
          wanted > 0 ? std::max<int64_t>(file->size() - kTailBytes, 0) : file->size();
      std::string end;
      RETURN_IF_ERROR(
          CopyLogFile(remote, file->id(), begin, file->size(), [&](std::string_view piece) {
            end += piece;
            return OkStatus();
          }));
      size_t start = end.size();
      for (; wanted > 0 && start > 0; --wanted)
        start = start < 2 ? 0 : end.rfind('\n', start - 2) + 1;
      printed_[file->id()] = begin + static_cast<int64_t>(start);
      if (begin > 0) wanted = 0;
    }
    return OkStatus();
  }

  std::string experiment_;
  bool follow_ = false;
  bool all_ranks_ = false;
  std::optional<int32_t> rank_;
  std::optional<int64_t> tail_;
  // How much of each file, by its id.
  std::map<std::string, int64_t> printed_;
  std::map<int32_t, RankPrinter> printers_;
};

}  // namespace

void AddLogs(Commands& commands) { commands.push_back(std::make_unique<Logs>()); }

}  // namespace trackd
