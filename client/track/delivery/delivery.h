#pragma once

#include <atomic>
#include <cmath>
#include <map>
#include <memory>
#include <mutex>

#include "client/track/delivery/event_sender.h"
#include "client/track/delivery/log_folder_sender.h"
#include "client/track/delivery/point_sender.h"
#include "client/track/delivery/session.h"
#include "client/track/delivery/staged_sender.h"

namespace trackd {

// Delivers one run from the spool. Points, staged items and log files are separate lanes: each may
// be driven by a thread of its own, and none waits for another. Every method delivers what is there
// when it is called, and may be called again after an error. Thread-safe.
class Delivery {
 public:
  Delivery(RunFolder folder, RunManifest run, Remote& remote, Reporter& reporter);

  // Opens the run's writers, and returns the answer for the first.
  StatusOr<v1::OpenWriterResponse> Open();

  // Also sends heartbeats, and reports a death at once. Returns whether a writer has ended, and
  // waits for Settle.
  StatusOr<bool> SendPoints();
  Status SendStaged();
  // The log folder, and the event files in the spool.
  Status SendLogs(Urgency urgency);

  // Delivers everything. Then tells the server which writers have ended, and removes those from the
  // spool, and with the last of them the run.
  Status Settle();

  // Whether any of the run's processes can be seen to live.
  bool HasLiveProcess();

  Seconds heartbeat_interval() const { return session_.heartbeat_interval(); }

 private:
  // The first writer comes first.
  StatusOr<std::vector<WriterManifest>> Writers();
  Status SendEvents(const std::vector<WriterManifest>& writers);
  Status CheckLogsWereThere(const PointSender& sender) const;
  bool IsExcluded(const Path& path) const;
  // Nothing that fails because another sender has finished the job is an error. A run whose
  // experiment was deleted is set aside.
  Status HandleOutcome(const WriterManifest& writer, Status status);

  Session session_;

  // No thread holds two of the lanes' mutexes, and writers_mutex_ is taken last.
  std::mutex writers_mutex_;
  std::map<std::string, WriterManifest> writers_;

  std::mutex points_mutex_;
  std::map<std::string, PointSender> senders_;

  std::mutex staged_mutex_;
  StagedSender staged_{session_};

  std::mutex logs_mutex_;
  std::map<std::string, EventSender> events_;  // By writer.
  LogFolderSender logs_;
  std::vector<Path> checkpointed_;
  double ended_at_ = HUGE_VAL;
  std::atomic<bool> saw_logs_ = false;
};

}  // namespace trackd
