#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/file.h"
#include "base/wakeup.h"
#include "server/core/store/pack_place.h"
#include "storage/database/database.h"
#include "storage/packs/pack_store.h"

namespace trackd {

inline constexpr std::string_view kDatabaseName = "metadata.db";
inline constexpr std::string_view kPacksName = "packs";
// A data folder with this file is a backup, which may be overwritten. A server removes the file.
inline constexpr std::string_view kIsBackupFileName = "is-a-backup";
// A data folder with this file belongs to a server with PostgreSQL. No new store is made in it.
inline constexpr std::string_view kIsReplicaFileName = "is-a-replica";
inline constexpr std::string_view kMigratedDatabaseName = "metadata.db.migrated";

// Keeps any other server off a data folder for as long as the result is open.
StatusOr<File> LockDataFolder(const Path& folder);

// The metadata and the packs. The other folders of server/core hold the operations
// on it; those that take a request do what service.proto says of the call of that name. All are
// thread-safe.
class Store {
 public:
  struct Options {
    // Has the export, and whatever is not placed elsewhere. A guest may not need one.
    Path folder;
    // The address of PostgreSQL, where any number of servers may share the store. Empty for SQLite.
    std::string database;
    // Its location is empty for the folder.
    PackPlace packs;
    // A writer that is silent for this long is lost.
    Seconds lease{30};
    std::shared_ptr<const Clock> clock = std::make_shared<Clock>();
    // Leaves the folder free for a server, or works beside the one that has it. A guest leaves a
    // store of an earlier release as it is, and can then use only its tokens, chunks and packs.
    bool as_guest = false;
    bool create = true;
  };

  // FailedPrecondition: another server has the folder, or it is another user's, or the folder, the
  // database and the packs do not belong together.
  static StatusOr<std::unique_ptr<Store>> Open(Options options);

  // Brings a store of an earlier release up to date. Open does that, except for a guest.
  Status Upgrade();
  // For a guest that reads all of a store: if that is of an earlier release, goes on with an
  // upgraded copy of its database, and returns true. Call it before any other thread has the store.
  StatusOr<bool> UseUpgradedCopyIfOld();

  Database& database() { return *database_; }
  PackStore& packs() { return *packs_; }
  // Notified after each commit of this process.
  Wakeup& changed() { return changed_; }

  // While the result is held, no process collects garbage: every pack and chunk stays. Waits for a
  // collection that is under way.
  StatusOr<std::unique_ptr<HeldLock>> KeepPacks();
  // The same for the one that collects. Aborted: another has kept it waiting for `patience`.
  StatusOr<std::unique_ptr<HeldLock>> TakePacks(Seconds patience);

  const std::string& id() const { return id_; }
  const Path& folder() const { return options_.folder; }
  Path export_path() const { return options_.folder / "export"; }
  double lease() const { return options_.lease.count(); }
  double Now() const { return options_.clock->Now(); }
  // Whether other servers may be writing to it.
  bool is_shared() const { return !options_.database.empty(); }

  // Since when writers could be heard: a time without the database does not count against leases.
  double listening_since() const { return listening_since_; }
  void NoteOutage() { listening_since_ = Now(); }

 private:
  Store(Options options, std::optional<File> lock)
      : options_(std::move(options)), lock_(std::move(lock)), listening_since_(Now()) {}

  Status OpenDatabase();
  Status OpenPacks();

  const Options options_;
  const std::optional<File> lock_;  // None for a guest.
  std::atomic<double> listening_since_;
  Wakeup changed_;

  std::unique_ptr<PackStore> packs_;
  std::optional<TemporaryFolder> copy_folder_;
  std::unique_ptr<Database> database_;
  // Set while database_ is a copy.
  std::unique_ptr<Database> original_;
  std::unique_ptr<HeldLock> kept_packs_;
  std::string id_;
};

// With its location filled in.
PackPlace PackPlaceOf(const Store::Options& options);

}  // namespace trackd
