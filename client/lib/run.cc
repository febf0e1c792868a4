#include "client/lib/run.h"

#include <unistd.h>

#include <thread>

#include "client/lib/lifecycle.h"
#include "client/lib/staging.h"
#include "client/lib/steps.h"
#include "storage/base/id.h"
#include "storage/base/names.h"
#include "storage/base/text.h"

namespace trackd {
namespace {

constexpr Seconds kInitWait{2};

// Makes `link` point to `target`. True also if it did already.
bool Link(const Path& target, const Path& link) {
  std::error_code error;
  std::filesystem::create_directory(link.parent_path(), error);
  return symlink(target.c_str(), link.c_str()) == 0 ||
         std::filesystem::read_symlink(link, error) == target;
}

}  // namespace

StatusOr<std::shared_ptr<Run>> Run::Start(InitOptions options) {
  const Stopwatch starting;
  ASSIGN_OR_RETURN(Setup setup, ResolveSetup(options));
  ASSIGN_OR_RETURN(std::unique_ptr<ProcessWriter> writer, ProcessWriter::Create(setup));
  std::optional<AgentMessage> greeting;
  if (writer->agent() != nullptr)
    greeting = writer->agent()->AwaitGreeting(kInitWait - starting.elapsed());
  if (greeting && greeting->type == AgentMessage::Type::kRejected) {
    RemoveAll(writer->run().path()).IgnoreError();
    return Invalid("{}", greeting->text);
  }
  std::shared_ptr<Run> run(new Run(std::move(setup), std::move(options), std::move(writer)));
  run->TakeGreeting(greeting);
  return run;
}

Run::Run(Setup setup, InitOptions options, std::unique_ptr<ProcessWriter> writer)
    : setup_(std::move(setup)),
      folder_(writer->run()),
      interrupted_(std::move(options.interrupted)),
      warnings_(std::move(options.on_warning)),
      id_(setup_.run.experiment_id),
      owned_(new Owned{ForkCount(), std::move(writer)}),
      claimed_fork_count_(ForkCount()) {}

Run::~Run() {
  if (owned_.load()->fork_count == ForkCount()) delete owned_.load();
}

void Run::TakeGreeting(const std::optional<AgentMessage>& greeting) {
  for (const std::string& warning : setup_.warnings) warnings_.Say(warning);
  if (greeting && greeting->type == AgentMessage::Type::kOpened) {
    id_ = Split(greeting->text, ' ').front();
  } else if (!setup_.offline()) {
    warnings_.Say(fmt::format(
        "{}; training goes on, and its data waits in {} until the server answers",
        greeting ? greeting->text : setup_.run.destination.Describe() + " has not answered yet",
        setup_.spool.native()));
  }
  if (!setup_.may_resume) return;
  const PreviousStep previous = FindPreviousStep(greeting, setup_.spool, setup_.run, setup_.writer);
  last_step_ = previous.step.value_or(-1);
  step_is_guess_ = !previous.certain;
}

ProcessWriter* Run::Writer(bool create) {
  const uint64_t forks = ForkCount();
  if (const Owned* owned = owned_; owned->fork_count == forks) return owned->writer.get();
  if (!create) return nullptr;
  // One of the child's threads makes the writer; no inherited lock could decide which.
  if (claimed_fork_count_.exchange(forks) == forks) {
    while (owned_.load()->fork_count != forks) std::this_thread::yield();
    return owned_.load()->writer.get();
  }
  lost_ = 0;
  StatusOr<std::unique_ptr<ProcessWriter>> writer = ProcessWriter::CreateForChild(setup_, folder_);
  const Status status = writer.status();
  owned_ = new Owned{forks, status.ok() ? *std::move(writer) : nullptr};
  if (!status.ok()) warnings_.Say("this forked process cannot log: " + Message(status));
  return owned_.load()->writer.get();
}

int64_t Run::ChooseStep(std::optional<int64_t> given) {
  const bool guessed =
      step_is_guess_.load(std::memory_order_relaxed) && step_is_guess_.exchange(false);
  if (given) {
    last_step_.store(*given, std::memory_order_relaxed);
    return *given;
  }
  const int64_t step = ++last_step_;
  if (guessed) {
    warnings_.Say(fmt::format(
        "automatic steps go on at {}, but it cannot be known now how far an earlier attempt got; "
        "give steps if this is a resumed run",
        step));
  }
  return step;
}

void Run::Log(std::span<const Scalar> scalars, const LogOptions& options) {
  if (scalars.empty()) return;
  ProcessWriter* writer = Writer(/*create=*/true);
  if (writer == nullptr) return;
  JournalWriter::Row row{.mode = options.mode,
                         .reduction = static_cast<JournalReduction>(options.reduce),
                         .step = ChooseStep(options.step)};
  while (!scalars.empty()) {
    row.scalars = scalars.first(std::min(scalars.size(), JournalWriter::kMaxScalarsPerRecord));
    scalars = scalars.subspan(row.scalars.size());
    Append(*writer, row);
  }
}

void Run::Append(ProcessWriter& writer, JournalWriter::Row row) {
  const Status status = writer.Append(row);
  if (status.ok()) {
    if (writer.IsAgentDue(row.micros)) HearAgent(writer);
  } else if (absl::IsInvalidArgument(status) && row.scalars.size() > 1) {
    // One bad tag must not cost the others.
    for (const Scalar& scalar : std::exchange(row.scalars, {})) {
      row.scalars = {&scalar, 1};
      Append(writer, row);
    }
  } else if (absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status)) {
    warnings_.SayOnce("not logged: " + Message(status));
  } else if (lost_.fetch_add(std::ssize(row.scalars)) == 0) {
    warnings_.Say(Message(status) + "; training goes on, but values are lost while this lasts");
  }
}

bool Run::Checkpoint(const Path& path, const CheckpointOptions& options) {
  ProcessWriter* writer = Writer(/*create=*/true);
  if (writer == nullptr) return false;
  CheckpointManifest manifest{.step = options.step.value_or(std::max<int64_t>(last_step_, 0)),
                              .metrics = options.metrics};
  if (options.primary_metric) {
    manifest.primary_metric = ToUtf8(options.primary_metric->name);
    manifest.maximize = options.primary_metric->goal == Goal::kMaximize;
  }
  std::erase_if(manifest.metrics, [&](const auto& metric) {
    const Status valid = CheckTag("metric", metric.first);
    if (!valid.ok()) warnings_.SayOnce("not stored: " + Message(valid));
    return !valid.ok();
  });

  Status status = writer->CheckOpen();
  if (status.ok()) {
    const StagingRules rules{
        setup_.root, setup_.run.logs_path, {setup_.spool, setup_.run.destination.embedded_data}};
    const StagedCheckpoint staged = writer->NextCheckpoint(manifest);
    status = StageCheckpoint(path, rules, manifest, staged);
  }
  if (!status.ok()) {
    warnings_.Say(
        fmt::format("the checkpoint at step {} is not saved: {}", manifest.step, Message(status)));
    return false;
  }
  if (const Path real = RealPath(path); !path.empty() && IsWithin(real, setup_.run.logs_path)) {
    Link(real, writer->run().checkpointed() / DerivedId({real.native()}));
  }
  HearAgent(*writer);
  return true;
}

void Run::LogFile(const Path& path) {
  const Path real = RealPath(path);
  std::error_code ignored;
  if (is_directory(real, ignored)) {
    warnings_.Say(fmt::format("{} is not logged: it is a folder; give it to init as logs_path",
                              Quoted(path.native())));
  } else if (!Link(real, folder_.files() / path.filename())) {
    warnings_.Say(
        fmt::format("{} is not logged: another file has that name, or the experiment has ended",
                    Quoted(path.native())));
  }
}

bool Run::Flush(std::optional<Seconds> timeout) {
  ProcessWriter* writer = Writer(/*create=*/false);
  if (writer == nullptr) return true;  // A forked child that has logged nothing.
  if (setup_.offline() || (writer->run().IsRemoved() && !writer->ended())) return false;
  const Status status = Wait(*writer, timeout);
  if (!status.ok() && !absl::IsCancelled(status)) {
    warnings_.Say(fmt::format("flush: {} does not have everything: {}",
                              setup_.run.destination.Describe(), Message(status)));
  }
  return status.ok() && lost_ == 0;
}

bool Run::RecordEnd(const Ending& ending, bool amend) {
  ProcessWriter* writer = Writer(/*create=*/false);
  if (writer == nullptr) return false;
  const StatusOr<bool> recorded = writer->End(ending, amend);
  if (!recorded.ok())
    warnings_.Say("the end of the experiment is not recorded: " + Message(recorded.status()));
  if (recorded.value_or(true) && lost_ > 0) {
    warnings_.Say(
        fmt::format("{} values were lost, because the spool could not take them", lost_.load()));
  }
  return recorded.value_or(false);
}

bool Run::AwaitEnd() {
  ProcessWriter& writer = *Writer(/*create=*/false);
  const Status status =
      setup_.offline() ? Error(StatusCode::kUnavailable, "offline") : Wait(writer, std::nullopt);
  if (writer.agent() != nullptr) writer.agent()->Close();
  if (!status.ok() && !absl::IsInvalidArgument(status)) {
    warnings_.Say(fmt::format("experiment {} is not delivered ({}); to deliver it, run: {}",
                              ShortId(id_), Message(status), SyncCommandLine(setup_.spool)));
  }
  delivered_ = status.ok() && lost_ == 0;
  return delivered_;
}

void Run::TendAgent() {
  ProcessWriter* writer = Writer(/*create=*/false);
  if (writer != nullptr && writer->IsAgentDue(WallMicros())) HearAgent(*writer);
}

void Run::HearAgent(ProcessWriter& writer) {
  if (writer.agent() == nullptr) return;
  for (const std::string& warning : writer.agent()->Poll()) warnings_.Say(warning);
}

Status Run::Wait(ProcessWriter& writer, std::optional<Seconds> timeout) {
  const Stopwatch waited;
  Status status = writer.agent()->Flush(timeout.value_or(setup_.exit_timeout), [&] {
    HearAgent(writer);
    return !(interrupted_ && interrupted_()) && !(timeout && waited.elapsed() >= *timeout);
  });
  HearAgent(writer);
  return status;
}

}  // namespace trackd
