#pragma once

#include <memory>
#include <string>

#include "storage/base/clock.h"
#include "storage/base/file.h"
#include "storage/base/ongoing.h"
#include "storage/base/wakeup.h"
#include "storage/blobs/pack_store.h"
#include "storage/metadata/database.h"

namespace trackd {

// A data folder: the metadata and the packs. The other headers in this folder hold the operations
// on it; those that take a request do what service.proto says of the call of that name. All are
// thread-safe.
class Store {
 public:
  struct Options {
    Path folder;
    // A writer that is silent for this long is lost.
    Seconds lease{30};
    std::shared_ptr<const Clock> clock = std::make_shared<Clock>();
  };

  // Creates the folder if need be. FailedPrecondition: another process has it open.
  static StatusOr<std::unique_ptr<Store>> Open(Options options);

  Database& database() { return *database_; }
  PackStore& packs() { return *packs_; }
  // Notified after each commit.
  Wakeup& changed() { return changed_; }

  // Each lasts from before a pack is written until it is in the index.
  Ongoing& pack_writes() { return pack_writes_; }
  // Held by the one garbage collection that runs.
  std::mutex& collecting() { return collecting_; }

  const std::string& id() const { return id_; }
  Path export_path() const { return options_.folder / "export"; }
  double lease() const { return options_.lease.count(); }
  double Now() const { return options_.clock->Now(); }
  double opened_at() const { return opened_at_; }

 private:
  Store(Options options, File lock)
      : options_(std::move(options)), lock_(std::move(lock)), opened_at_(Now()) {}

  const Options options_;
  const File lock_;
  const double opened_at_;
  Wakeup changed_;
  Ongoing pack_writes_;
  std::mutex collecting_;
  std::unique_ptr<PackStore> packs_;
  std::unique_ptr<Database> database_;
  std::string id_;
};

}  // namespace trackd
