#include "client/library/writing/run.h"

#include <unistd.h>

#include <cmath>
#include <thread>

#include "base/id.h"
#include "base/names.h"
#include "base/text.h"
#include "client/library/fork_count.h"
#include "client/library/writing/log_handover.h"
#include "client/library/writing/staging.h"
#include "client/library/writing/steps.h"

namespace trackd {
namespace {

constexpr Seconds kInitWait{2};
constexpr Seconds kShortestWait{0.01};
constexpr std::string_view kBadTime = "wall_time is not finite; give seconds since the Unix epoch";
constexpr std::string_view kSpoolLoss =
    "the spool was deleted, with any checkpoints, edits and values other than scalars that were "
    "still waiting in it; set TRACKD_SPOOL to a folder that is not cleaned";

}  // namespace

StatusOr<std::shared_ptr<Run>> Run::Start(const InitOptions& options) {
  const Stopwatch starting;
  ASSIGN_OR_RETURN(Setup setup, ResolveSetup(options));
  ASSIGN_OR_RETURN(std::unique_ptr<ProcessWriter> writer, ProcessWriter::Create(setup));
  std::shared_ptr<Run> run(new Run(std::move(setup), options, std::move(writer)));
  run->Introduce(options);  // While the agent connects.
  AgentLink* agent = run->Writer(/*create=*/false)->agent();
  const std::optional<AgentMessage> greeting =
      agent == nullptr
          ? std::nullopt
          : agent->AwaitGreeting(std::max(kInitWait - starting.elapsed(), kShortestWait));
  if (greeting && greeting->type == AgentMessage::Type::kRejected) {
    RemoveAll(run->folder().path()).IgnoreError();
    return Invalid("{}", greeting->text);
  }
  TakeLogFolder(run->setup_);
  run->TakeGreeting(greeting);
  return run;
}

Run::Run(Setup setup, const InitOptions& options, std::unique_ptr<ProcessWriter> writer)
    : setup_(std::move(setup)),
      folder_(writer->run()),
      interrupted_(options.interrupted),
      warnings_(options.on_warning),
      helper_(std::make_shared<HelperLink>(
          HelperSetup{.destination = setup_.run.destination, .home_project = setup_.run.project},
          ConnectOptions{.on_warning = options.on_warning,
                         .on_progress = options.on_progress,
                         .interrupted = options.interrupted,
                         .track_program = setup_.track_program})),
      id_(setup_.run.experiment_id),
      owned_(new Owned{ForkCount(), std::move(writer)}),
      claimed_fork_count_(ForkCount()) {}

Run::~Run() {
  if (owned_.load()->fork_count == ForkCount()) delete owned_.load();
}

void Run::TakeGreeting(const std::optional<AgentMessage>& greeting) {
  for (const std::string& warning : setup_.warnings) warnings_.Say(warning);
  if (greeting && greeting->type == AgentMessage::Type::kOpened) {
    const std::vector<std::string_view> words = Split(greeting->text, ' ');
    id_ = words.front();
    if (words.size() > 1 && !words[1].empty())
      url_ = fmt::format("{}/experiments/{}", words[1], id_);
    // It is no warning, so it does not go to the user's sink.
    if (!url_.empty() && rank() == 0 && setup_.writer.parent_id.empty())
      Warnings(nullptr).Say("see this experiment at " + url_);
  } else if (!setup_.run.offline) {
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
  lost_ = lost_and_told_ = 0;
  lost_any_ = false;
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
                         .step = options.step.value_or(0),
                         .wall_time = options.wall_time};
  if (options.wall_time && !std::isfinite(*options.wall_time))
    return warnings_.SayOnce("not logged: " + std::string(kBadTime));
  has_logged_.store(true, std::memory_order_relaxed);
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
    warnings_.Say(
        fmt::format("automatic steps continue at {}, but trackd cannot check now how far an "
                    "earlier attempt got; if this is a resumed run, give the step when you log",
                    row.step));
  }
  if (row.micros != 0 && writer->IsCheckDue(row.micros)) Tend(*writer);
}

void Run::Append(ProcessWriter& writer, JournalWriter::Row& row, bool next_step,
                 std::vector<std::string>& troubles) {
  Status status = writer.Append(row, next_step ? &last_step_ : nullptr);
  if (status.ok()) return;
  if (absl::IsNotFound(status)) {
    const StatusOr<ProcessWriter::Repair> repair = writer.RepairSpool();
    if (repair.ok() && *repair == ProcessWriter::Repair::kDoneWithLoss) {
      lost_any_ = true;
      troubles.emplace_back(kSpoolLoss);
      writer.StageEdit({.losses = {std::string(kSpoolLoss)}}).IgnoreError();
    }
    status = writer.Append(row, nullptr);
    if (status.ok()) return;
  }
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

void Run::LogValue(std::string_view tag, const StatusOr<EncodedValue>& value,
                   const LogOptions& options) {
  ProcessWriter* writer = Writer(/*create=*/true);
  if (writer == nullptr) return;
  RepairSpool(*writer);
  Status status = value.status();
  if (!std::isfinite(options.wall_time.value_or(0))) status.Update(Invalid("{}", kBadTime));
  if (status.ok()) status = writer->AppendValue(tag, *value, options, last_step_);
  if (status.ok()) {
    if (!value->remark.empty()) warnings_.SayOnce(fmt::format("{} {}", Quoted(tag), value->remark));
  } else {
    if (!absl::IsInvalidArgument(status) && !absl::IsFailedPrecondition(status)) ++lost_;
    warnings_.SayOnce(fmt::format("{} is not logged: {}", Quoted(tag), Message(status)));
  }
  TendAgent();
}

bool Run::Flush(std::optional<Seconds> timeout) {
  ProcessWriter* writer = Writer(/*create=*/false);
  return AwaitDelivery(timeout) && (writer == nullptr || !HasLostAny(*writer));
}

bool Run::AwaitDelivery(std::optional<Seconds> timeout) {
  ProcessWriter* writer = Writer(/*create=*/false);
  if (writer == nullptr) return true;  // A forked child that has logged nothing.
  RepairSpool(*writer);
  TellOfLostValues();
  if (setup_.run.offline || (writer->run().IsRemoved() && !writer->ended())) return false;
  const Status status = Wait(*writer, timeout);
  if (!status.ok() && !absl::IsCancelled(status)) {
    warnings_.Say(fmt::format("flush: {} has not received all the data: {}",
                              setup_.run.destination.Describe(), Message(status)));
  }
  return status.ok();
}

bool Run::RecordEnd(Ending ending, bool amend) {
  ProcessWriter* writer = Writer(/*create=*/false);
  if (writer == nullptr) return false;
  if (!writer->ended()) {
    RepairSpool(*writer);
    for (const std::string& name :
         writer->is_first() ? folder_.ListMissingFiles() : std::vector<std::string>()) {
      warnings_.Say(fmt::format(
          "log_file was given {}, but that file does not exist at the end of the experiment",
          Quoted(name)));
    }
    TellOfLostValues();
    writer->RetryEdits();
  }
  ending.has_logs = Exists(setup_.run.logs_path);
  const StatusOr<bool> recorded = writer->End(ending, amend);
  if (recorded.ok()) return *recorded;
  if (setup_.run.offline || writer->run().IsRefused() || absl::IsAborted(recorded.status())) {
    warnings_.Say("the end of the experiment is not recorded: " + Message(recorded.status()));
    return false;
  }
  unrecorded_ending_ = std::move(ending);
  return true;
}

bool Run::AwaitEnd() {
  ProcessWriter& writer = *Writer(/*create=*/false);
  const Status status = setup_.run.offline ? MakeError(StatusCode::kUnavailable, "offline")
                                           : Wait(writer, std::nullopt);
  if (writer.agent() != nullptr) writer.agent()->Close();
  helper_->Rest();
  if (!writer.RetryEdits().empty())
    warnings_.Say(
        "changes to the experiment are lost, because they could not be written to the spool");
  if (!status.ok() && !absl::IsInvalidArgument(status)) {
    warnings_.Say(fmt::format("experiment {} is not delivered ({}); to deliver it, run: {}",
                              ShortId(id_), Message(status), SyncCommandLine(setup_.spool)));
  }
  delivered_ = status.ok() && !HasLostAny(writer);
  return delivered_;
}

void Run::Lose(std::string text) {
  lost_any_ = true;
  Stage({.losses = {std::move(text)}});
}

void Run::TellOfLostValues() {
  const int64_t lost = lost_;
  if (const int64_t untold = lost - lost_and_told_.exchange(lost); untold > 0)
    Lose(
        fmt::format("{} values were lost, because they could not be written to the spool", untold));
}

bool Run::HasLostAny(ProcessWriter& writer) const {
  return lost_any_ || lost_ > 0 || (writer.agent() != nullptr && writer.agent()->lost_any());
}

void Run::RepairSpool(ProcessWriter& writer) {
  const StatusOr<ProcessWriter::Repair> repair = writer.RepairSpool();
  if (!repair.ok())
    return warnings_.SayOnce("the spool was deleted, and cannot be created again: " +
                             Message(repair.status()));
  if (*repair == ProcessWriter::Repair::kDoneWithLoss) Lose(std::string(kSpoolLoss));
  // Its agent has gone with it, or is about to.
  if (*repair != ProcessWriter::Repair::kNotNeeded) HearAgent(writer);
}

void Run::TendAgent() {
  ProcessWriter* writer = Writer(/*create=*/false);
  if (writer != nullptr && writer->IsCheckDue(WallMicros())) Tend(*writer);
}

void Run::Tend(ProcessWriter& writer) {
  RepairSpool(writer);
  writer.RetryEdits();
  HearAgent(writer);
}

void Run::HearAgent(ProcessWriter& writer) {
  if (writer.agent() == nullptr) return;
  for (const std::string& warning : writer.agent()->Poll()) warnings_.Say(warning);
}

Status Run::Wait(ProcessWriter& writer, std::optional<Seconds> timeout) {
  const Stopwatch waited;
  writer.RetryEdits();
  const ProcessWriter::Handed handed = writer.handed();
  HearAgent(writer);  // Which reconnects, before the agent can finish the run.
  Status status = writer.agent()->Flush(timeout.value_or(setup_.exit_timeout), [&] {
    HearAgent(writer);
    return !IsInterrupted() && !(timeout && waited.elapsed() >= *timeout);
  });
  HearAgent(writer);
  RETURN_IF_ERROR(status);
  writer.NoteDelivered(handed);
  return SendUnstaged(writer);
}

Status Run::SendUnstaged(ProcessWriter& writer) {
  const Patience patience{setup_.exit_timeout, /*retries=*/true};
  for (const EditManifest& edit : writer.RetryEdits()) {
    RETURN_IF_ERROR(
        helper_->Call(ask::SendEdit{{writer.id()}, EncodeManifest(edit)}, patience).status());
    writer.NoteEditsDelivered(edit.sequence);
  }
  if (!writer.ended() || !unrecorded_ending_) return OkStatus();
  const ask::SendEnding ending{{writer.id()},
                               unrecorded_ending_->status != EndStatus::kFinished,
                               unrecorded_ending_->reason};
  return helper_->Call(ending, patience).status();
}

}  // namespace trackd
