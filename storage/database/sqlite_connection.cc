#include "storage/database/sqlite_connection.h"

#include <absl/cleanup/cleanup.h>
#include <sqlite3.h>

#include "base/shared_disk.h"

namespace trackd {
namespace {

class SqliteRow final : public Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  std::optional<int64_t> MaybeInt() override {
    const int column = next_++;
    if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
    return sqlite3_column_int64(statement_, column);
  }

  double Real() override { return sqlite3_column_double(statement_, next_++); }

  std::string_view View() override {
    const int column = next_++;
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
  int next_ = 0;
};

struct Binder {
  sqlite3_stmt* statement;
  int index;

  // A null pointer would bind NULL.
  static const char* DataOf(std::string_view view) { return view.empty() ? "" : view.data(); }

  int operator()(std::monostate /*null*/) const { return sqlite3_bind_null(statement, index); }
  int operator()(int64_t number) const { return sqlite3_bind_int64(statement, index, number); }
  int operator()(double number) const { return sqlite3_bind_double(statement, index, number); }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, DataOf(text), text.size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  int operator()(Bytes bytes) const {
    return sqlite3_bind_blob64(statement, index, DataOf(bytes.view), bytes.view.size(),
                               SQLITE_STATIC);
  }
};

StatusCode CodeFor(int sqlite_code) {
  switch (sqlite_code) {
    case SQLITE_FULL:
      return StatusCode::kResourceExhausted;
    case SQLITE_BUSY:
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      return StatusCode::kUnavailable;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return StatusCode::kDataLoss;
    default:
      return StatusCode::kInternal;
  }
}

}  // namespace

void SqliteConnection::Finalize::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

StatusOr<std::unique_ptr<SqliteConnection>> SqliteConnection::Open(const Path& path,
                                                                   Access access) {
  // Counting its memory would have SQLite take a global lock for each allocation.
  [[maybe_unused]] static const int kConfigured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int flags =
      access == Access::kWrite ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  // Private from the start; SQLite gives its other files the same mode.
  if (access == Access::kWrite && IsGone(path))
    RETURN_IF_ERROR(File::Open(path, O_WRONLY | O_CREAT, 0600).status());
  sqlite3* db = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &db, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  std::unique_ptr<SqliteConnection> connection(new SqliteConnection(db, path));
  if (code != SQLITE_OK) return connection->LastError();
  sqlite3_busy_timeout(db, 10'000);
  return connection;
}

SqliteConnection::~SqliteConnection() {
  statements_.clear();
  sqlite3_close(db_);
}

Status SqliteConnection::Scan(std::string_view sql, SqlValues values, Visit visit) {
  auto slot = statements_.find(sql);
  if (slot == statements_.end()) slot = statements_.emplace(sql, nullptr).first;
  Statement statement = std::move(slot->second);
  if (!statement) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(db_, slot->first.c_str(), -1, &prepared, nullptr) != SQLITE_OK) {
      return LastError();
    }
    statement.reset(prepared);
  }
  const absl::Cleanup give_back = [&] {
    sqlite3_reset(statement.get());
    slot->second = std::move(statement);
  };

  int index = 0;
  for (const SqlValue& value : values) {
    if (std::visit(Binder{statement.get(), ++index}, value.value()) != SQLITE_OK)
      return LastError();
  }
  while (true) {
    const int code = sqlite3_step(statement.get());
    if (code == SQLITE_DONE) return OkStatus();
    if (code != SQLITE_ROW) return LastError();
    SqliteRow row(statement.get());
    ASSIGN_OR_RETURN(const bool go_on, visit(row));
    if (!go_on) return OkStatus();
  }
}

Status SqliteConnection::RunScript(const std::string& sql) {
  return sqlite3_exec(db_, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK ? OkStatus()
                                                                                : LastError();
}

// The index of a WAL is a mapped file, which machines cannot share.
Status SqliteConnection::ChooseJournal() {
  return RunScript(IsOnSharedDisk(path_) ? "PRAGMA journal_mode = TRUNCATE"
                                         : "PRAGMA journal_mode = WAL");
}

Status SqliteConnection::CopyTo(SqliteConnection& target) {
  sqlite3_backup* copy = sqlite3_backup_init(target.db_, "main", db_, "main");
  if (copy == nullptr) return target.LastError();
  // In one step, since it would start over whenever another connection writes.
  const int code = sqlite3_backup_step(copy, -1);
  sqlite3_backup_finish(copy);
  return code == SQLITE_DONE ? OkStatus()
                             : MakeError(CodeFor(code), "cannot copy {} to {}: {}", path_.native(),
                                         target.path_.native(), sqlite3_errstr(code));
}

bool SqliteConnection::IsIdle() const { return sqlite3_get_autocommit(db_) != 0; }

Status SqliteConnection::LastError() {
  sync_failed_ |= sqlite3_extended_errcode(db_) == SQLITE_IOERR_FSYNC;
  return MakeError(CodeFor(sqlite3_errcode(db_)), "database {}: {}", path_.native(),
                   sqlite3_errmsg(db_));
}

}  // namespace trackd
