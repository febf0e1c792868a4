// Queries on the web page's sessions. Only the digests of their secrets are stored.
#pragma once

#include <optional>
#include <string>

#include "storage/database/database.h"

namespace trackd::db {

struct Session {
  std::string digest;
  // The digest of the token that it stands for. Empty if the store had no tokens.
  std::string token;
  // It is the secret of a login link, which is good only for starting a session.
  bool is_login = false;
  double expires_at = 0;
};

Status InsertSession(Transaction& tx, const Session& session);
// Includes one that has expired.
StatusOr<std::optional<Session>> FindSession(Transaction& tx, std::string_view digest);
Status DeleteSession(Transaction& tx, std::string_view digest);
Status DeleteAllSessions(Transaction& tx);
Status DeleteExpiredSessions(Transaction& tx, double now);

}  // namespace trackd::db
