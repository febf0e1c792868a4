#include "storage/database/postgres_connection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <endian.h>
#include <fmt/ranges.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <bit>

namespace trackd {
namespace {

// From pg_type.dat. The server works out the type of a NULL.
constexpr Oid kUnknown = 0;
constexpr Oid kBytea = 17;
constexpr Oid kBigint = 20;
constexpr Oid kDouble = 701;
constexpr int kBinary = 1;

constexpr size_t kMostQueued = 256;
constexpr int kFirstPageRows = 16;
constexpr size_t kPageBytes = 1 << 20;

class PostgresRow final : public Row {
 public:
  PostgresRow(const PGresult* result, int row) : result_(result), row_(row) {}

  // Integers and booleans of any width are big-endian.
  std::optional<int64_t> MaybeInt() override {
    const std::string_view bytes = View();
    if (bytes.empty()) return std::nullopt;
    uint64_t bits = static_cast<signed char>(bytes.front()) < 0 ? UINT64_MAX : 0;
    for (const char byte : bytes) bits = bits << 8 | static_cast<unsigned char>(byte);
    return static_cast<int64_t>(bits);
  }

  double Real() override { return std::bit_cast<double>(Int()); }

  std::string_view View() override {
    const int column = next_++;
    return {PQgetvalue(result_, row_, column),
            static_cast<size_t>(PQgetlength(result_, row_, column))};
  }

 private:
  const PGresult* result_;
  int row_;
  int next_ = 0;
};

// Returns whether `visit` wants more.
StatusOr<bool> VisitRows(const PGresult* result, Transaction::Visit visit) {
  for (int index = 0; index < PQntuples(result); ++index) {
    PostgresRow row(result, index);
    ASSIGN_OR_RETURN(const bool go_on, visit(row));
    if (!go_on) return false;
  }
  return true;
}

// Values as libpq takes them, in binary.
class Parameters {
 public:
  explicit Parameters(SqlValues values) : formats(values.size(), kBinary) {
    numbers_.reserve(values.size());  // They must not move.
    for (const SqlValue& value : values)
      std::visit([this](auto content) { Add(content); }, value.value());
  }

  int count() const { return static_cast<int>(types.size()); }

  std::vector<Oid> types;
  std::vector<const char*> data;
  std::vector<int> sizes;
  std::vector<int> formats;

 private:
  void Add(std::monostate /*null*/) { Add(kUnknown, nullptr, 0); }
  void Add(int64_t number) { AddBits(kBigint, static_cast<uint64_t>(number)); }
  void Add(double number) { AddBits(kDouble, std::bit_cast<uint64_t>(number)); }
  void Add(std::string_view text) { Add(kBytea, text.empty() ? "" : text.data(), text.size()); }
  void Add(Bytes bytes) { Add(bytes.view); }

  void AddBits(Oid type, uint64_t bits) {
    Add(type, reinterpret_cast<const char*>(&numbers_.emplace_back(htobe64(bits))), sizeof(bits));
  }

  void Add(Oid type, const char* bytes, size_t size) {
    types.push_back(type);
    data.push_back(bytes);
    sizes.push_back(static_cast<int>(size));
  }

  std::vector<uint64_t> numbers_;
};

std::string WithDollars(std::string_view sql) {
  std::string text(sql);
  std::ranges::replace(text, '?', '$');
  return text;
}

// Internal is for a fault of our statement. The rest may pass, or is the operator's to mend.
StatusCode CodeFor(std::string_view sqlstate) {
  if (sqlstate == "53100") return StatusCode::kResourceExhausted;
  if (sqlstate == "XX001" || sqlstate == "XX002") return StatusCode::kDataLoss;
  const bool ours = sqlstate.starts_with("22") || sqlstate.starts_with("23") ||
                    sqlstate.starts_with("54") ||
                    (sqlstate.starts_with("42") && sqlstate != "42501");
  return ours ? StatusCode::kInternal : StatusCode::kUnavailable;
}

// libpq's own message would quote the address.
Status CheckUrl(const std::string& url) {
  PQconninfoOption* options = PQconninfoParse(url.c_str(), nullptr);
  // An @ or / in a password would turn parts of it into a host or a port, which errors name.
  const std::string address = url.substr(0, url.find('?'));
  const size_t path = address.find('/', address.find("://") + 3);
  const bool sound = options != nullptr && std::ranges::count(address, '@') < 2 &&
                     address.find('@', path) == std::string::npos;
  PQconninfoFree(options);
  if (sound && (url.starts_with("postgresql://") || url.starts_with("postgres://")))
    return OkStatus();
  return Invalid(
      "--database is not a PostgreSQL address; write postgresql://USER@HOST:PORT/NAME, with %XX "
      "for each special character of a password");
}

}  // namespace

void PostgresConnection::Clear::operator()(pg_result* result) const { PQclear(result); }

StatusOr<std::unique_ptr<PostgresConnection>> PostgresConnection::Open(const std::string& url) {
  RETURN_IF_ERROR(CheckUrl(url));
  // The address comes last, so that it may say otherwise. A host that vanishes is noticed in 30 s.
  const std::array keys = {"fallback_application_name",
                           "connect_timeout",
                           "keepalives_idle",
                           "keepalives_interval",
                           "tcp_user_timeout",
                           "target_session_attrs",
                           "dbname",
                           static_cast<const char*>(nullptr)};
  const std::array<const char*, keys.size()> values = {"trackd", "10",         "10",       "5",
                                                       "30000",  "read-write", url.c_str()};
  std::unique_ptr<PostgresConnection> connection(
      new PostgresConnection(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1)));
  PGconn* opened = connection->connection_;
  if (PQstatus(opened) != CONNECTION_OK || PQenterPipelineMode(opened) != 1)
    return connection->ErrorOf(nullptr);
  PQsetNoticeProcessor(opened, [](void* /*argument*/, const char* /*notice*/) {}, nullptr);
  return connection;
}

PostgresConnection::~PostgresConnection() { PQfinish(connection_); }

Status PostgresConnection::Scan(std::string_view sql, SqlValues values, Visit visit) {
  RETURN_IF_ERROR(SendPrepared(sql, values));
  ASSIGN_OR_RETURN(const Result result, Await());
  return VisitRows(result.get(), visit).status();
}

Status PostgresConnection::Stream(std::string_view sql, SqlValues values, Visit visit) {
  const std::string cursor = fmt::format("c{}", ++names_);
  RETURN_IF_ERROR(SendOnce(fmt::format("DECLARE {} NO SCROLL CURSOR FOR {}", cursor, sql), values));
  for (int rows = kFirstPageRows;;) {
    RETURN_IF_ERROR(SendOnce(fmt::format("FETCH {} FROM {}", rows, cursor)));
    ASSIGN_OR_RETURN(const Result page, Await());
    ASSIGN_OR_RETURN(const bool go_on, VisitRows(page.get(), visit));
    if (!go_on || PQntuples(page.get()) < rows) return SendOnce("CLOSE " + cursor);
    if (PQresultMemorySize(page.get()) < kPageBytes) rows *= 4;
  }
}

Status PostgresConnection::Execute(std::string_view sql, SqlValues values) {
  RETURN_IF_ERROR(SendPrepared(sql, values));
  return due_.size() < kMostQueued ? OkStatus() : Flush();
}

Status PostgresConnection::Flush() { return due_.empty() ? OkStatus() : Await().status(); }

bool PostgresConnection::IsIdle() const {
  // A server has nothing to say between statements, but that it ends the session.
  pollfd news{.fd = PQsocket(connection_), .events = POLLIN};
  return due_.empty() && PQtransactionStatus(connection_) == PQTRANS_IDLE && poll(&news, 1, 0) == 0;
}

Status PostgresConnection::SendPrepared(std::string_view sql, SqlValues values) {
  const Parameters parameters(values);
  const std::string key = fmt::format("{} {}", sql, fmt::join(parameters.types, " "));
  auto statement = statements_.find(key);
  if (statement == statements_.end()) {
    const std::string name = fmt::format("s{}", ++names_);
    if (PQsendPrepare(connection_, name.c_str(), WithDollars(sql).c_str(), parameters.count(),
                      parameters.types.data()) != 1)
      return ErrorOf(nullptr);
    statement = statements_.emplace(key, name).first;
    due_.push_back(key);
  }
  if (PQsendQueryPrepared(connection_, statement->second.c_str(), parameters.count(),
                          parameters.data.data(), parameters.sizes.data(),
                          parameters.formats.data(), kBinary) != 1)
    return ErrorOf(nullptr);
  due_.emplace_back();
  return OkStatus();
}

Status PostgresConnection::SendOnce(std::string_view sql, SqlValues values) {
  const Parameters parameters(values);
  if (PQsendQueryParams(connection_, WithDollars(sql).c_str(), parameters.count(),
                        parameters.types.data(), parameters.data.data(), parameters.sizes.data(),
                        parameters.formats.data(), kBinary) != 1)
    return ErrorOf(nullptr);
  due_.emplace_back();
  return OkStatus();
}

StatusOr<PostgresConnection::Result> PostgresConnection::Await() {
  if (PQpipelineSync(connection_) != 1) return ErrorOf(nullptr);
  Status status;
  Result last;
  for (const std::string& prepared : std::exchange(due_, {})) {
    last.reset(PQgetResult(connection_));
    const ExecStatusType outcome = PQresultStatus(last.get());
    if (outcome != PGRES_COMMAND_OK && outcome != PGRES_TUPLES_OK) {
      if (status.ok()) status = ErrorOf(last.get());
      statements_.erase(prepared);
    }
    if (PQstatus(connection_) != CONNECTION_OK) return status.ok() ? ErrorOf(nullptr) : status;
    const Result end_of_statement(PQgetResult(connection_));
  }
  if (PQresultStatus(Result(PQgetResult(connection_)).get()) != PGRES_PIPELINE_SYNC)
    status.Update(ErrorOf(nullptr));
  RETURN_IF_ERROR(status);
  return last;
}

Status PostgresConnection::ErrorOf(const pg_result* result) const {
  const char* sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  std::string message = primary != nullptr ? primary : PQerrorMessage(connection_);
  absl::StrReplaceAll({{"\n", " "}, {"\t", " "}}, &message);
  absl::RemoveExtraAsciiWhitespace(&message);
  return MakeError(CodeFor(sqlstate != nullptr ? sqlstate : ""), "PostgreSQL: {}", message);
}

}  // namespace trackd
