#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/database/database.h"

struct pg_conn;
struct pg_result;

namespace trackd {

// One session and its prepared statements. Execute only queues its statement, which is sent with
// the next statement that needs an answer. Text is sent as bytea, which accepts any bytes and sorts
// as SQLite does. Used by one thread at a time.
class PostgresConnection final : public Transaction {
 public:
  // `url` is a libpq connection string. Errors never include its password.
  static StatusOr<std::unique_ptr<PostgresConnection>> Open(const std::string& url);
  ~PostgresConnection() override;

  Status Scan(std::string_view sql, SqlValues values, Visit visit) override;
  Status Stream(std::string_view sql, SqlValues values, Visit visit) override;
  Status Execute(std::string_view sql, SqlValues values) override;
  Status Flush() override;
  using Transaction::Execute;

  // Whether it is in no transaction and, as far as is known, still connected.
  bool IsIdle() const;

 private:
  struct Clear {
    void operator()(pg_result* result) const;
  };
  using Result = std::unique_ptr<pg_result, Clear>;

  explicit PostgresConnection(pg_conn* connection) : connection_(connection) {}

  Status SendPrepared(std::string_view sql, SqlValues values);
  Status SendOnce(std::string_view sql, SqlValues values = {});
  // The result of the last statement that was sent, or the first error of any.
  StatusOr<Result> Await();
  // `result` is null for an error of the connection.
  Status ErrorOf(const pg_result* result) const;

  pg_conn* const connection_;
  // The names of the prepared statements, keyed by the SQL and the types of the parameters.
  std::map<std::string, std::string> statements_;
  // For each pending result, the statement that it prepares, or an empty string.
  std::vector<std::string> due_;
  int64_t names_ = 0;
};

}  // namespace trackd
