#include "storage/tables/tokens.h"

#include <array>

#include "storage/tables/table.h"

namespace trackd::db {
namespace {

const Table<Token>& Tokens() {
  static const Table<Token> kTable("tokens", {
                                                 {"name", TRACKD_MEMBER(name)},
                                                 {"digest", TRACKD_BYTES(digest)},
                                                 {"role", TRACKD_MEMBER(role)},
                                                 {"project", TRACKD_MEMBER(project)},
                                                 {"created_at", TRACKD_MEMBER(created_at)},
                                                 {"expires_at", TRACKD_MEMBER(expires_at)},
                                                 {"revoked_at", TRACKD_MEMBER(revoked_at)},
                                             });
  return kTable;
}

}  // namespace

Status InsertToken(Transaction& tx, const Digest& digest, Token token) {
  token.digest = digest.bytes();
  return Tokens().Insert(tx, token);
}

StatusOr<std::optional<Token>> FindToken(Transaction& tx, const Digest& digest) {
  return Tokens().First(tx, "WHERE digest = ?1", {Bytes{digest.bytes()}});
}

StatusOr<std::vector<Token>> ListTokens(Transaction& tx) {
  return Tokens().All(tx, "ORDER BY name, created_at", {});
}

StatusOr<bool> HasTokens(Transaction& tx) { return tx.Value<bool>("SELECT 1 FROM tokens LIMIT 1"); }

StatusOr<bool> RevokeToken(Transaction& tx, std::string_view name, double now) {
  ASSIGN_OR_RETURN(
      const std::vector<int64_t> revoked,
      tx.Values("UPDATE tokens SET revoked_at = ?2 WHERE name = ?1 AND revoked_at = 0 RETURNING 1",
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
