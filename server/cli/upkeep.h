#pragma once

#include <string>

#include "server/core/store/store.h"

namespace trackd {

// The commands that work on a store, whether or not a server is using it. They print their results.

struct TokenOptions {
  std::string name;
  std::string role;
  std::string project;
  // Such as "90d"; empty for never.
  std::string expires;
};

Status RunTokenCreate(const Store::Options& where, const TokenOptions& options);
Status RunTokenList(const Store::Options& where);
Status RunTokenRevoke(const Store::Options& where, const std::string& name);

// Both fail with DataLoss if they have found damage. `heal_from` may be empty.
Status RunCheck(const Store::Options& where, const Path& heal_from);
Status RunBackup(const Store::Options& where, const Path& folder);

// Needs exclusive use of the store.
Status RunMigrate(const Store::Options& target);

}  // namespace trackd
