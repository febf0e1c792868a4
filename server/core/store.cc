#include "server/core/store.h"

#include "storage/metadata/experiments.h"
#include "storage/metadata/sqlite_database.h"

namespace trackd {

StatusOr<std::unique_ptr<Store>> Store::Open(Options options) {
  const Path folder = options.folder = RealPath(options.folder);
  RETURN_IF_ERROR(MakeDirectories(folder));
  ASSIGN_OR_RETURN(File lock, File::Open(folder / "lock", O_RDWR | O_CREAT));
  ASSIGN_OR_RETURN(const bool locked, lock.TryLock());
  if (!locked) {
    return Error(StatusCode::kFailedPrecondition,
                 "the data folder {} is in use by another trackd; stop that one, or give another "
                 "--data",
                 folder.native());
  }
  std::unique_ptr<Store> store(new Store(std::move(options), std::move(lock)));
  ASSIGN_OR_RETURN(store->database_,
                   OpenSqliteDatabase(folder / "metadata.db",
                                      [&changed = store->changed_] { changed.Notify(); }));
  ASSIGN_OR_RETURN(store->packs_, OpenDiskPackStore(folder / "packs"));
  ASSIGN_OR_RETURN(const db::StoreInfo info, store->database_->ReadValue(db::GetStoreInfo));
  store->id_ = info.id;
  return store;
}

}  // namespace trackd
