#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/database/database.h"
#include "storage/formats/chunks/digest.h"
#include "trackd/v1/model.pb.h"

namespace trackd::db {

// Queries on access tokens, of which only the digests are stored, and on what they are checked
// against.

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
// Both also give those that are revoked or expired.
StatusOr<std::optional<Token>> FindToken(Transaction& tx, const Digest& digest);
StatusOr<std::vector<Token>> ListTokens(Transaction& tx);
StatusOr<bool> HasTokens(Transaction& tx);
// False if none of that name was still to be revoked.
StatusOr<bool> RevokeToken(Transaction& tx, std::string_view name, double now);

enum class Owned : uint8_t { kExperiment, kWriter, kCheckpoint, kLogFile };
// None if there is no such thing.
StatusOr<std::optional<std::string>> FindProjectOf(Transaction& tx, Owned kind,
                                                   std::string_view uid);

}  // namespace trackd::db
