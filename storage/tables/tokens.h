#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/database/database.h"
#include "storage/formats/chunks/digest.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {

// Queries on access tokens, and on the projects that they are checked against. Only the digests of
// tokens are stored.

struct Token {
  std::string name;
  v1::Role role = v1::ROLE_UNSPECIFIED;
  // Empty for all.
  std::string project;
  double created_at = 0;
  // 0 for never.
  double expires_at = 0;
  double revoked_at = 0;
  std::string digest;
};

Status InsertToken(Transaction& tx, const Digest& digest, Token token);
// Both include tokens that are revoked or expired.
StatusOr<std::optional<Token>> FindToken(Transaction& tx, const Digest& digest);
StatusOr<std::vector<Token>> ListTokens(Transaction& tx);
StatusOr<bool> HasTokens(Transaction& tx);
// Returns false if there was no unrevoked token of that name.
StatusOr<bool> RevokeToken(Transaction& tx, std::string_view name, double now);

enum class Owned : uint8_t { kExperiment, kWriter, kCheckpoint, kLogFile };
// None if there is no such thing.
StatusOr<std::optional<std::string>> FindProjectOf(Transaction& tx, Owned kind,
                                                   std::string_view uid);

}  // namespace trackd::db
