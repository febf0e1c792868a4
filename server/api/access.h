#pragma once

#include "proto/calls.h"
#include "server/core/store/store.h"
#include "storage/tables/tokens.h"

namespace trackd {

// Who may make which call. A call that has no rule in access.cc does not compile.

// Returns the caller's token if that allows the request, which it narrows to the token's project.
// service.proto has the errors.
template <typename Request>
StatusOr<db::Token> Admit(Store& store, std::string_view secret, Request& request);

}  // namespace trackd
