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

// A run that died with its agent never says when it ended. Without this, a later `track sync` would
// give it the files that we are about to write to the same folder.
void TakeLogFolder(const Setup& setup) {
  if (!Exists(setup.run.logs_path)) return;
  for (const RunFolder& other : RunFolder::List(setup.spool).value_or(std::vector<RunFolder>())) {
    if (Exists(other.logs_taken())) continue;
    const StatusOr<RunManifest> run = LoadManifest<RunManifest>(other.manifest());
    if (!run.ok() || run->logs_path != setup.run.logs_path ||
        run->experiment_id == setup.run.experiment_id)
      continue;
    // A process that lives goes on using the folder, and will say when it ends.
    const auto writer =
        LoadManifest<WriterManifest>(other.writer(other.first_writer_id()).manifest());
    if (!writer.ok() || writer->logs_folder != setup.writer.logs_folder ||
        CheckLiveness(writer->process) == Liveness::kAlive)
      continue;
    ReplaceFile(other.logs_taken(), fmt::format("{}", setup.writer.started_at),
                Durability::kProcess)
        .IgnoreError();
  }
}

}  // namespace

StatusOr<std::shared_ptr<Run>> Run::Start(InitOptions options) {
  const Stopwatch starting;
  ASSIGN_OR_RETURN(Setup setup, ResolveSetup(options));
  ASSIGN_OR_RETURN(std::unique_ptr<ProcessWriter> writer, ProcessWriter::Create(setup));
  TakeLogFolder(setup);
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

void Run::Log(std::span<const Scalar> scalars, const LogOptions& options) {
  if (scalars.empty()) return;
  ProcessWriter* writer = Writer(/*create=*/true);
  if (writer == nullptr) return;
  JournalWriter::Row row{.mode = options.mode,
                         .reduction = static_cast<JournalReduction>(options.reduce),
                         .step = options.step.value_or(0)};
  if (options.step) last_step_.store(row.step, std::memory_order_relaxed);
  std::vector<std::string> troubles;
  for (bool next_step = !options.step; !scalars.empty(); next_step = false) {
    row.scalars = scalars.first(std::min(scalars.size(), JournalWriter::kMaxScalarsPerRecord));
    scalars = scalars.subspan(row.scalars.size());
    Append(*writer, row, next_step, troubles);
  }

  // Only now: a warning may run Python code, which may free the tags.
  for (const std::string& trouble : troubles) warnings_.SayOnce(trouble);
  if (step_is_guess_.load(std::memory_order_relaxed) && step_is_guess_.exchange(false) &&
      !options.step) {
    warnings_.Say(fmt::format(
        "automatic steps go on at {}, but it cannot be known now how far an earlier attempt got; "
        "give steps if this is a resumed run",
        row.step));
  }
  if (row.micros != 0 && writer->IsAgentDue(row.micros)) HearAgent(*writer);
}

void Run::Append(ProcessWriter& writer, JournalWriter::Row& row, bool next_step,
                 std::vector<std::string>& troubles) {
  const Status status = writer.Append(row, next_step ? &last_step_ : nullptr);
  if (status.ok()) return;
  if (absl::IsInvalidArgument(status) && row.scalars.size() > 1) {
    // One bad tag must not cost the others.
    for (const Scalar& scalar : std::exchange(row.scalars, {})) {
      row.scalars = {&scalar, 1};
      Append(writer, row, /*next_step=*/false, troubles);
    }
  } else if (absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status)) {
    troubles.push_back("not logged: " + Message(status));
  } else if (lost_.fetch_add(std::ssize(row.scalars)) == 0) {
    troubles.push_back(Message(status) +
                       "; training goes on, but values are lost while this lasts");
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
    // Another thread may have ended the experiment meanwhile.
    status.Update(writer->CheckOpen());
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
    warnings_.Say(fmt::format("{} is not logged: {}", Quoted(path.native()),
                              folder_.IsRemoved() ? "the experiment has ended"
                                                  : "another file has that name; rename one"));
  }
}

void Run::WarnOfMissingFiles() const {
  for (const std::string& name :
       ListDirectory(folder_.files()).value_or(std::vector<std::string>())) {
    if (IsGone(folder_.files() / name))
      warnings_.Say(
          fmt::format("log_file was given {}, which is missing at the end", Quoted(name)));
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

bool Run::RecordEnd(Ending ending, bool amend) {
  ProcessWriter* writer = Writer(/*create=*/false);
  if (writer == nullptr) return false;
  if (!writer->ended() && writer->is_first()) WarnOfMissingFiles();
  ending.has_logs = Exists(setup_.run.logs_path);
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
