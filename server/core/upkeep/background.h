#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "server/core/read/store_feed.h"
#include "storage/export/exporter.h"

namespace trackd {

// What the server does between calls: it exports, finds lost writers and compacts.
class Background {
 public:
  // `store` must outlive the result.
  static StatusOr<std::unique_ptr<Background>> Start(Store& store, const Selection& exported);

  // Stops, after exporting for a few more seconds if need be, and compacting all of a store that
  // is not shared.
  ~Background();

  // Whether the export has nothing left to do.
  bool IsExportCurrent() const { return export_current_; }
  // For how long it has had something to do.
  Seconds ExportLag() const;
  // How often a task has failed.
  int64_t failures() const { return failures_; }

 private:
  explicit Background(Store& store) : store_(store), feed_(store) {}

  // Returns whether more can be done at once.
  bool ExportOnce();
  // Logs a failure unless it is the same as the last.
  void Report(std::string_view task, const Status& status, Status& last);
  void Export(const std::stop_token& stop);
  void WatchLeases(const std::stop_token& stop);
  // Does nothing while another server does it. May lengthen the `rest` before the next time.
  Status TidyOnce(const std::stop_token& stop, Seconds& rest);
  void Tidy(const std::stop_token& stop);

  Store& store_;
  StoreFeed feed_;
  std::unique_ptr<Exporter> exporter_;
  Status last_export_;
  std::atomic<bool> export_current_ = false;
  // The start of the first round since the export was current; none between rounds while it is.
  std::atomic<SteadyClock::time_point> export_behind_since_;
  std::atomic<int64_t> failures_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace trackd
