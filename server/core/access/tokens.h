#pragma once

#include <string>

#include "server/core/store/store.h"
#include "storage/tables/tokens.h"

namespace trackd {

// Making and revoking access tokens, and knowing them again.

// Returns the token itself, which is stored nowhere. `token.created_at` is set here.
// AlreadyExists: one that is still valid has the name.
StatusOr<std::string> CreateToken(Store& store, db::Token token);

// NotFound: no token of that name is still to be revoked.
Status RevokeToken(Store& store, std::string_view name);

// "valid", "expired" or "revoked".
std::string_view StateOf(const db::Token& token, double now);

// The token that `secret` is, which may be empty. In a store that has never had one, everybody is a
// nameless admin. Unauthenticated says what is wrong.
StatusOr<db::Token> Authenticate(Transaction& tx, std::string_view secret, double now);

}  // namespace trackd
