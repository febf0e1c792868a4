#pragma once

#include "server/core/store/store.h"
#include "storage/tables/aliases.h"
#include "storage/tables/sources.h"

namespace trackd {

// The name under which the history records the aliases that a writer gives.
inline const std::string& MoverName(const db::Writer& writer) {
  return writer.token_name.empty() ? writer.user : writer.token_name;
}

StatusOr<v1::ListAliasesResponse> ListAliases(Store& store, const v1::ListAliasesRequest& request);

}  // namespace trackd
