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

// Delivers one run from the spool. Points, staged items and log files go in three independent
// "lanes". Each lane may have its own thread, and none waits for another. Every method delivers
// what is in the spool when it is called, and may be called again after an error. Thread-safe.
class Delivery {
 public:
  Delivery(RunFolder folder, RunManifest run, Remote& remote, Reporter& reporter);

  // Opens the run's writers on the server, and returns the response for the first writer.
  StatusOr<v1::OpenWriterResponse> Open();
  std::string page_url() { return session_.page_url(); }

  // Also sends heartbeats, and reports a writer's death at once. Returns true if a writer has
  // ended, so that Settle should be called.
  StatusOr<bool> SendPoints();
  Status SendStaged();
  // Sends the log folder, and the event files in the spool.
  Status SendLogs(Urgency urgency);

  // Delivers everything. Then tells the server which writers have ended, and removes them from the
  // spool. Removing the last writer removes the run too.
  Status Settle();

  // Whether any of the run's processes is known to be alive.
  bool HasLiveProcess();

  Seconds heartbeat_interval() const { return session_.heartbeat_interval(); }

 private:
  // The first writer comes first.
  StatusOr<std::vector<WriterManifest>> Writers();
  Status SendEvents(const std::vector<WriterManifest>& writers);
  Status CheckLogsWereThere(const PointSender& sender) const;
  bool IsExcluded(const Path& path) const;
  // Ignores a failure that happened because another sender has finished the delivery. Sets the run
  // aside if its experiment was deleted.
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
