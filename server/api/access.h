// Whether a token allows a request.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "storage/tables/tokens.h"

namespace trackd {

// What a request touches. It refers to the request's fields.
struct Scope {
  static Scope Of(db::Owned kind, std::string_view id) { return {.kind = kind, .id = id}; }

  // The project that it names, if it has such a field.
  std::string* project = nullptr;
  // What it names by id.
  std::optional<db::Owned> kind;
  std::string_view id;
  // The thing with that id need not exist yet.
  bool may_be_new = false;
  // It is a dry run, which a reader may make.
  bool only_reads = false;
};

// If the token is for one project and the request names none, this fills that project in.
// PermissionDenied: the token has a lower role than `role`, or the request names another project.
// NotFound: the token's project has nothing with that id.
Status Authorize(Transaction& tx, const db::Token& token, v1::Role role, const Scope& scope);

}  // namespace trackd
