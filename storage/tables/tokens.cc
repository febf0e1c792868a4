#include "storage/tables/tokens.h"

#include <array>

namespace trackd::db {
namespace {

std::string Select(std::string_view rest) {
  return fmt::format(
      "SELECT name, role, project, created_at, expires_at, revoked_at FROM tokens {}", rest);
}

Token Parse(Row& row) {
  return {row.Text(), static_cast<v1::Role>(row.Int()), row.Text(), row.Real(), row.Real(),
          row.Real()};
}

}  // namespace

Status InsertToken(Transaction& tx, const Digest& digest, const Token& token) {
  return tx.Execute("INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
                    {Bytes{digest.bytes()}, token.name, token.role, token.project, token.created_at,
                     token.expires_at, token.revoked_at});
}

StatusOr<std::optional<Token>> FindToken(Transaction& tx, const Digest& digest) {
  return tx.First(Select("WHERE digest = ?1"), {Bytes{digest.bytes()}}, Parse);
}

StatusOr<std::vector<Token>> ListTokens(Transaction& tx) {
  return tx.All(Select("ORDER BY name, created_at"), {}, Parse);
}

StatusOr<bool> HasTokens(Transaction& tx) {
  ASSIGN_OR_RETURN(const int64_t found, tx.Number("SELECT 1 FROM tokens LIMIT 1"));
  return found != 0;
}

StatusOr<bool> RevokeToken(Transaction& tx, std::string_view name, double now) {
  ASSIGN_OR_RETURN(
      const std::vector<int64_t> revoked,
      tx.Numbers("UPDATE tokens SET revoked_at = ?2 WHERE name = ?1 AND revoked_at = 0 RETURNING 1",
                 {name, now}));
  return !revoked.empty();
}

StatusOr<std::optional<std::string>> FindProjectOf(Transaction& tx, Owned kind,
                                                   std::string_view uid) {
  constexpr std::array kSql = {
      "SELECT project FROM experiments WHERE uid = ?1",
      "SELECT project FROM experiments WHERE id = (SELECT experiment FROM sources WHERE uid = ?1)",
      "SELECT project FROM experiments WHERE id = (SELECT experiment FROM checkpoints WHERE uid = "
      "?1)",
      "SELECT project FROM experiments WHERE id = (SELECT experiment FROM log_files WHERE uid = "
      "?1)"};
  return tx.First(kSql.at(static_cast<size_t>(kind)), {uid}, [](Row& row) { return row.Text(); });
}

}  // namespace trackd::db
