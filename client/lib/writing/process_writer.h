#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "client/lib/setup/setup.h"
#include "client/lib/values/encode.h"
#include "client/lib/values/step_samples.h"
#include "client/lib/writing/agent_link.h"
#include "client/spool/event_spool.h"
#include "client/spool/journal_writer.h"

namespace trackd {

// One process's folder in the spool, its journal, and its link to the agent. Thread-safe. A forked
// child must neither use nor destroy its parent's.
class ProcessWriter {
 public:
  // The first writer of a run.
  static StatusOr<std::unique_ptr<ProcessWriter>> Create(const Setup& setup);

  // A writer for this process, which is a forked child of the first.
  static StatusOr<std::unique_ptr<ProcessWriter>> CreateForChild(const Setup& setup,
                                                                 const RunFolder& parent);

  // Gives `row` its time and, if `last_step` is given, the step after that: under one lock, so that
  // threads write automatic steps in order. FailedPrecondition: the writer has ended.
  Status Append(JournalWriter::Row& row, std::atomic<int64_t>* last_step);

  // Without a step, takes `last_step` or the one after the tag's last value, whichever is higher.
  // FailedPrecondition: the writer has ended.
  Status AppendValue(std::string_view tag, const EncodedValue& value, const LogOptions& options,
                     int64_t last_step);

  // False, and writes nothing, if the writer has ended for good. `amend` replaces a provisional
  // end.
  StatusOr<bool> End(const Ending& ending, bool amend);

  // Whether the run's folder was made for this writer.
  bool is_first() const { return folder_.folder.filename() == run_.first_writer_id(); }

  bool ended() const { return ended_; }
  // FailedPrecondition: the writer has ended.
  Status CheckOpen() const;

  // Whether it is time to look after the agent; true about once a second.
  bool IsAgentDue(int64_t micros);

  // Where to stage something of this size. Sets `*number`, if given, to one that rises.
  Staged NextStaged(int64_t bytes, int64_t* number = nullptr);

  // FailedPrecondition: the writer has ended.
  Status StageEdit(EditManifest edit);

  const RunFolder& run() const { return run_; }
  // Null when offline.
  AgentLink* agent() { return agent_.get(); }

 private:
  ProcessWriter(const Setup& setup, RunFolder run, const WriterManifest& writer,
                JournalWriter journal)
      : run_(std::move(run)),
        folder_(run_.writer(writer.id)),
        events_(std::make_unique<EventSpool>(run_, writer, setup.spool_limit)),
        journal_(std::make_unique<JournalWriter>(std::move(journal))) {}

  static StatusOr<std::unique_ptr<ProcessWriter>> Open(const Setup& setup, const RunFolder& run,
                                                       const WriterManifest& manifest, bool listen);

  const RunFolder run_;
  const WriterFolder folder_;
  std::unique_ptr<AgentLink> agent_;
  std::atomic<int64_t> staged_ = 0;
  // The server skips an edit that comes after a later one.
  std::mutex edit_mutex_;
  std::atomic<int64_t> agent_checked_at_ = 0;
  std::atomic<bool> ended_ = false;

  // Not the journal's, so that a large value holds up no scalars. Taken first.
  std::timed_mutex events_mutex_;
  std::unique_ptr<EventSpool> events_;  // Null once it has ended.
  std::map<std::pair<std::string, std::string>, StepSamples> last_values_;  // By mode and tag.

  std::timed_mutex mutex_;
  std::unique_ptr<JournalWriter> journal_;  // Null once it has ended for good.
};

}  // namespace trackd
