#include "client/lib/writing/process_writer.h"

#include <unistd.h>

#include <cmath>

#include "storage/base/id.h"
#include "storage/base/names.h"
#include "storage/base/text.h"

namespace trackd {

StatusOr<std::unique_ptr<ProcessWriter>> ProcessWriter::Create(const Setup& setup) {
  const StatusOr<RunFolder> run = RunFolder::Create(setup.spool, setup.run, setup.writer);
  if (!run.ok()) {
    return Invalid("{}; set TRACKD_SPOOL to a folder that can be written", Message(run.status()));
  }
  StatusOr<std::unique_ptr<ProcessWriter>> writer = Open(setup, *run, setup.writer, true);
  if (!writer.ok()) RemoveAll(run->path()).IgnoreError();
  return writer;
}

StatusOr<std::unique_ptr<ProcessWriter>> ProcessWriter::CreateForChild(const Setup& setup,
                                                                       const RunFolder& parent) {
  WriterManifest child = setup.writer;
  child.parent_id = std::exchange(child.id, RandomId());
  child.process = ProcessId::Of(getpid());
  Status added = parent.AddWriter(child).status();
  if (added.ok()) return Open(setup, parent, child, false);
  if (!absl::IsNotFound(added)) return added;
  // The child has outlived its parent's run folder, as a daemon does.
  ASSIGN_OR_RETURN(const RunFolder own, RunFolder::Create(setup.spool, setup.run, child));
  return Open(setup, own, child, true);
}

StatusOr<std::unique_ptr<ProcessWriter>> ProcessWriter::Open(const Setup& setup,
                                                             const RunFolder& run,
                                                             const WriterManifest& manifest,
                                                             bool listen) {
  ASSIGN_OR_RETURN(JournalWriter journal, JournalWriter::Create(run.writer(manifest.id).folder));
  std::unique_ptr<ProcessWriter> writer(
      new ProcessWriter(setup, run, manifest, std::move(journal)));
  if (!setup.run.offline) {
    writer->agent_ = std::make_unique<AgentLink>(run, setup.track_program);
    const Status started = writer->agent_->Start(listen);
    // Only init may fail for that. What a forked child logs waits in the spool.
    if (manifest.parent_id.empty()) RETURN_IF_ERROR(started);
  }
  return writer;
}

Status ProcessWriter::Append(JournalWriter::Row& row, std::atomic<int64_t>* last_step) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(CheckOpen());
  row.micros = WallMicros();
  if (last_step != nullptr) row.step = ++*last_step;
  return journal_->AppendPoints(row);
}

Status ProcessWriter::AppendValue(std::string_view tag, const EncodedValue& value,
                                  const LogOptions& options, int64_t last_step) {
  RETURN_IF_ERROR(CheckTag("tag", tag));
  RETURN_IF_ERROR(CheckMode(options.mode));
  if (options.mode == kSystemMode)
    return Invalid("the mode {} is for scalars; give another", Quoted(kSystemMode));
  const std::string mode(options.mode);

  const std::lock_guard lock(events_mutex_);
  RETURN_IF_ERROR(CheckOpen());
  StepSamples& last = last_values_[{mode, std::string(tag)}];
  const int64_t next_step = last.step() < INT64_MAX ? last.step() + 1 : last.step();
  const int64_t step = options.step.value_or(std::max(last_step, next_step));
  const double now = WallTime();
  return events_->Append(mode, last.Add(tag, step, now, value), now);
}

StatusOr<bool> ProcessWriter::End(const Ending& ending, bool amend) {
  // A signal handler that calls exit() may have interrupted this very thread in an append.
  const auto in_time = [] { return std::chrono::system_clock::now() + std::chrono::seconds(2); };
  const std::unique_lock events_lock(events_mutex_, in_time());
  const std::unique_lock lock(mutex_, in_time());
  if (!lock) return MakeError(StatusCode::kAborted, "the journal is in use");
  if (!journal_ || (ended_ && !amend)) return false;
  const bool was_open = !ended_.exchange(true);
  if (events_lock) events_.reset();
  Status written = journal_->AppendEnding(ending, WallMicros());
  if (!ending.provisional) journal_.reset();
  if (was_open && written.ok() && IsGone(folder_.folder)) {
    return NotFound("{} was deleted", folder_.folder.native());
  }
  RETURN_IF_ERROR(written);
  return true;
}

Status ProcessWriter::CheckOpen() const {
  if (!ended_) return OkStatus();
  return MakeError(StatusCode::kFailedPrecondition,
                   "the experiment has ended; call init again to log more");
}

bool ProcessWriter::IsAgentDue(int64_t micros) {
  int64_t last = agent_checked_at_.load(std::memory_order_relaxed);
  return agent_ && std::abs(micros - last) > kActivityInterval.count() &&
         agent_checked_at_.compare_exchange_strong(last, micros);
}

Staged ProcessWriter::NextStaged(int64_t bytes, int64_t* number) {
  const int64_t next = ++staged_;
  if (number != nullptr) *number = next;
  return folder_.staged(next, bytes);
}

Status ProcessWriter::StageEdit(EditManifest edit) {
  const std::lock_guard lock(edit_mutex_);
  RETURN_IF_ERROR(CheckOpen());
  const Staged staged = NextStaged(0, &edit.sequence);
  RETURN_IF_ERROR(staged.Create());
  return SaveManifest(staged.edit(), edit);
}

}  // namespace trackd
