#include "client/track/agent/agent.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "base/wakeup.h"
#include "client/track/agent/leftovers.h"
#include "client/track/agent/switchboard.h"
#include "client/track/agent/system/sampler.h"
#include "client/track/delivery/delivery.h"

namespace trackd {
namespace {

// An agent may be killed with its job, so no point waits a tenth of a second.
constexpr Seconds kPointsInterval{0.09};
constexpr Seconds kStagedInterval{0.25};
constexpr Seconds kLogsInterval{0.1};
constexpr Seconds kIdleInterval{1.5};
// Hashing and compressing give way to training.
constexpr int kUploadNiceness = 10;
constexpr Seconds kFirstRetry{0.1};
constexpr Seconds kLongestRetry{2};
// After SIGTERM, SIGKILL is near.
constexpr Seconds kPatienceWhenTerminated{2};

class Agent {
 public:
  Agent(const RunFolder& folder, const RunManifest& run, AgentListener listener, Seconds patience)
      : folder_(folder),
        patience_(patience),
        system_interval_(run.system_interval),
        watches_folder_(!run.logs_path.empty()),
        switchboard_(std::move(listener), pace_, [this] { settle_.Notify(); }),
        remote_(run.destination),
        delivery_(folder, run, remote_, switchboard_),
        leftovers_(folder.spool(), remote_, switchboard_) {
    // Waiting for its turn is no reason for a job to give up.
    remote_.OnBusy([this] { switchboard_.Progress(0); });
  }

  // Never returns: a lane may be in a call to a server that does not answer.
  [[noreturn]] void Run(const Descriptor& signals) {
    const std::jthread points([this] { Repeat([this] { return SendPoints(); }); });
    const std::jthread staged([this] {
      // The first call starts gRPC's threads, and perhaps a server: not at this lane's priority.
      opened_.wait(false);
      std::ignore = nice(kUploadNiceness);  // On Linux, of this thread and those that it starts.
      Repeat([this] { return SendStaged(); });
    });
    const std::jthread logs([this] { Repeat([this] { return SendLogs(); }); });
    const std::jthread sampling([this] {
      if (system_interval_ > Seconds(0)) SampleSystem(folder_, system_interval_, began_at_);
    });
    const std::jthread settling([this] { SettleWhenAsked(); });

    Stopwatch since_alive;
    for (bool alive = true;;) {
      if (switchboard_.Serve(alive && !pace_.IsBrisk() ? kIdleInterval : Seconds(0.25),
                             signals.get())) {
        signalfd_siginfo taken{};
        if (read(signals.get(), &taken, sizeof taken) > 0)
          patience_ = std::min(patience_, kPatienceWhenTerminated);
      }
      if (std::exchange(alive, delivery_.HasLiveProcess())) since_alive.Restart();
      if (!alive) pace_.NoteActivity();
      // Even with no patience, a death is reported if the server answers.
      const Seconds idle = std::min(
          {since_alive.elapsed(), switchboard_.SinceProgress(), leftovers_.SinceProgress()});
      if (idle > std::max(patience_, Seconds(1))) break;
    }
    _exit(0);
  }

 private:
  // Runs `work` again and again; after a failure ever less often, and not in step with other
  // agents.
  void Repeat(absl::FunctionRef<Status()> work) {
    std::minstd_rand random(std::random_device{}());
    for (Seconds retry = kFirstRetry;;) {
      const Status status = work();
      if (status.ok()) {
        retry = kFirstRetry;
      } else {
        switchboard_.Trouble(status);
        std::this_thread::sleep_for(retry * std::uniform_real_distribution(0.5, 1.0)(random));
        retry = std::min(retry * 2, kLongestRetry);
      }
    }
  }

  // Each lane works once, and rests if that went well.

  Status SendStaged() {
    RETURN_IF_ERROR(delivery_.SendStaged());
    pace_.Rest(kStagedInterval, kIdleInterval);
    return OkStatus();
  }

  Status SendLogs() {
    RETURN_IF_ERROR(delivery_.SendLogs(Urgency::kRoutine));
    // Those who write to a log folder do not tell us.
    pace_.Rest(kLogsInterval, watches_folder_ ? kLogsInterval : kIdleInterval);
    return OkStatus();
  }

  Status SendPoints() {
    if (!opened_) {
      const StatusOr<v1::OpenWriterResponse> opened = delivery_.Open();
      switchboard_.Greet(opened, delivery_.page_url());
      RETURN_IF_ERROR(opened.status());
      opened_ = true;
      opened_.notify_all();
      if (opened->has_experiment()) began_at_ = opened->experiment().created_at();
      has_leftovers_ = true;
      tidying_ = std::jthread([this] {
        leftovers_.Deliver();
        has_leftovers_ = false;
      });
    }
    ASSIGN_OR_RETURN(const bool ended, delivery_.SendPoints());
    if (ended || folder_.IsRemoved()) {
      pace_.NoteActivity();
      settle_.Notify();
    }
    pace_.Rest(kPointsInterval, std::min(kIdleInterval, delivery_.heartbeat_interval() / 2));
    return OkStatus();
  }

  void SettleWhenAsked() {
    bool asked = false;
    Repeat([&]() -> Status {
      if (!std::exchange(asked, true)) settle_.Wait({}, std::chrono::hours(24));
      const uint64_t flushes = switchboard_.FlushesAsked();
      RETURN_IF_ERROR(delivery_.Settle());
      switchboard_.AnswerFlushes(flushes);
      asked = false;
      if (folder_.IsRemoved() && !has_leftovers_) _exit(0);
      return OkStatus();
    });
  }

  const RunFolder folder_;
  Seconds patience_;
  const Seconds system_interval_;
  const bool watches_folder_;
  // When the experiment began; 0 until the server has said.
  std::atomic<double> began_at_ = 0;
  Wakeup settle_;
  Pace pace_;
  Switchboard switchboard_;
  Remote remote_;
  Delivery delivery_;
  std::atomic<bool> opened_ = false;
  Leftovers leftovers_;
  std::atomic<bool> has_leftovers_ = false;
  std::jthread tidying_;
};

// A scheduler may send SIGTERM, or a warning such as SIGUSR1, to every process of a job.
Descriptor TakeOverSignals() {
  for (const int ignored : {SIGINT, SIGHUP, SIGQUIT, SIGPIPE, SIGUSR1, SIGUSR2, SIGXFSZ}) {
    std::signal(ignored, SIG_IGN);
  }
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

}  // namespace

Status StartAgent(const RunFolder& run) {
  ASSIGN_OR_RETURN(const RunManifest manifest, LoadManifest<RunManifest>(run.manifest()));
  const Seconds patience(manifest.exit_timeout);
  StatusOr<AgentListener> listener = AgentListener::Listen(run);
  if (!listener.ok())
    return absl::IsAlreadyExists(listener.status()) ? OkStatus() : listener.status();
  const Descriptor signals = TakeOverSignals();
  const pid_t child = fork();
  if (child < 0) return FileError("start an agent for", run.path(), errno);
  if (child > 0) return OkStatus();
  Agent(run, manifest, *std::move(listener), patience).Run(signals);
}

}  // namespace trackd
