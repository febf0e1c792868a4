// A session lets a browser act with a token's rights without keeping the token. It ends after
// kSessionLifetime, or sooner if the token does. Sessions are in the database, so that they work on
// every replica.
#pragma once

#include <string>

#include "server/core/store/store.h"
#include "storage/tables/tokens.h"

namespace trackd {

inline constexpr Seconds kSessionLifetime = std::chrono::days(30);
inline constexpr Seconds kLoginLifetime = std::chrono::minutes(5);

// Returns the secret of a new session.
StatusOr<std::string> StartSession(Store& store, const db::Token& token);

// Returns a secret that RedeemLogin accepts once, within kLoginLifetime.
StatusOr<std::string> CreateLogin(Store& store, const db::Token& token);
// Returns the secret of a new session. Unauthenticated: the login is unknown, used or too old.
StatusOr<std::string> RedeemLogin(Store& store, std::string_view login_secret);

Status EndSession(Store& store, std::string_view secret);

// Unauthenticated: the session or its token has ended.
StatusOr<db::Token> TokenOfSession(Transaction& tx, std::string_view secret, double now);

}  // namespace trackd
