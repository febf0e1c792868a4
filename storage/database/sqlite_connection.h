#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/file.h"
#include "storage/database/database.h"

struct sqlite3;
struct sqlite3_stmt;

namespace trackd {

// One connection and its prepared statements. Used by one thread at a time.
class SqliteConnection final : public Transaction {
 public:
  enum class Access : uint8_t { kRead, kWrite };

  static StatusOr<std::unique_ptr<SqliteConnection>> Open(const Path& path, Access access);
  ~SqliteConnection() override;

  Status Scan(std::string_view sql, SqlValues values, Visit visit) override;
  Status Stream(std::string_view sql, SqlValues values, Visit visit) override {
    return Scan(sql, values, visit);
  }
  Status Execute(std::string_view sql, SqlValues values) override {
    return Scan(sql, values, [](Row& /*row*/) { return true; });
  }
  Status Flush() override { return OkStatus(); }
  using Transaction::Execute;

  // Runs several statements that have no parameters.
  Status RunScript(const std::string& sql);

  // Makes the database use a WAL. On a shared disk it uses a rollback journal instead, with which
  // reads and writes wait for each other. Converts a database that has the other kind.
  Status ChooseJournal();

  // Replaces the contents of `target` with a snapshot of this database.
  Status CopyTo(SqliteConnection& target);

  // Whether it is in no transaction. Some errors make SQLite roll back by itself.
  bool IsIdle() const;

  // Whether an fsync has ever failed, after which nobody knows what is on disk.
  bool sync_failed() const { return sync_failed_; }

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Finalize>;

  SqliteConnection(sqlite3* db, Path path) : db_(db), path_(std::move(path)) {}
  Status LastError();

  sqlite3* db_;
  const Path path_;
  bool sync_failed_ = false;
  // A statement is removed from this map while it runs.
  std::map<std::string, Statement, std::less<>> statements_;
};

}  // namespace trackd
