#pragma once

#include <optional>

#include "client/spool/journal_reader.h"
#include "client/track/delivery/session.h"

namespace trackd {

// Delivers one writer's journal and heartbeats, and learns how the writer ended. Not thread-safe.
class PointSender {
 public:
  PointSender(Session& session, WriterManifest writer);

  // Sends what the journal holds now. After an error, call it again.
  Status Send();

  // Set once the writer has ended and all its points are delivered.
  const std::optional<Ending>& ending() const { return ending_; }

  // The time at which the writer recorded its ending. HUGE_VAL if it has recorded none.
  double ended_at() const;

  // Reports ending() to the server, unless it was already reported.
  Status SendEnding();

  // Whether the ending has been reported and can no longer be amended.
  bool IsDone() const;

  const WriterManifest& writer() const { return writer_; }

 private:
  // Returns whether more pages may be waiting.
  StatusOr<bool> SendPage(bool writer_is_gone);
  Status SetAside(v1::AppendPointsRequest& request, const Status& refusal);
  void NoteEnding();

  Session& session_;
  const WriterManifest writer_;
  const Path folder_;
  // Unset after an error. Reading then restarts at the position that the server gives.
  std::optional<JournalReader> reader_;
  int64_t damage_reported_to_ = 0;

  double alive_at_ = 0;
  Stopwatch since_sent_;
  Liveness liveness_ = Liveness::kAlive;

  std::optional<Ending> ending_;
  std::optional<EndStatus> told_;
  Stopwatch since_told_;
};

}  // namespace trackd
