#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "server/core/store_feed.h"
#include "storage/logdir/exporter.h"

namespace trackd {

// What the server does between calls: it exports, finds lost writers and compacts.
class Background {
 public:
  // `store` must outlive the result.
  static StatusOr<std::unique_ptr<Background>> Start(Store& store, const Selection& exported);

  // Stops, after exporting for a few more seconds if need be, and compacting everything.
  ~Background();

  // Whether the export has nothing left to do.
  bool IsExportCurrent() const { return export_current_; }

 private:
  explicit Background(Store& store) : store_(store), feed_(store) {}

  // Returns whether more can be done at once.
  bool ExportOnce();
  void Export(const std::stop_token& stop);
  void WatchLeases(const std::stop_token& stop);
  void Tidy(const std::stop_token& stop);

  Store& store_;
  StoreFeed feed_;
  std::unique_ptr<Exporter> exporter_;
  Status last_export_;
  std::atomic<bool> export_current_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace trackd
