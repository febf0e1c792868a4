#include "storage/tables/sessions.h"

#include "storage/tables/table.h"

namespace trackd::db {

Status InsertSession(Transaction& tx, const Session& session) {
  return tx.Execute(
      "INSERT INTO sessions (digest, token, is_login, expires_at) VALUES (?1, ?2, ?3, ?4)",
      {Bytes{session.digest}, NullIfEmpty(session.token), session.is_login, session.expires_at});
}

StatusOr<std::optional<Session>> FindSession(Transaction& tx, std::string_view digest) {
  return tx.First("SELECT digest, token, is_login, expires_at FROM sessions WHERE digest = ?1",
                  {Bytes{digest}},
                  [](Row& row) { return Session{row.Text(), row.Text(), row.Bool(), row.Real()}; });
}

Status DeleteSession(Transaction& tx, std::string_view digest) {
  return tx.Execute("DELETE FROM sessions WHERE digest = ?1", {Bytes{digest}});
}

Status DeleteAllSessions(Transaction& tx) { return tx.Execute("DELETE FROM sessions"); }

Status DeleteExpiredSessions(Transaction& tx, double now) {
  return tx.Execute("DELETE FROM sessions WHERE expires_at <= ?1", {now});
}

}  // namespace trackd::db
