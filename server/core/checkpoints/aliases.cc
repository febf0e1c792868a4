#include "server/core/checkpoints/aliases.h"

#include "base/text.h"

namespace trackd {

StatusOr<v1::ListAliasesResponse> ListAliases(Store& store, const v1::ListAliasesRequest& request) {
  constexpr int kMostMoves = 10'000;
  ASSIGN_OR_RETURN(
      const std::vector<v1::AliasMove> moves, store.database().ReadValue([&](Transaction& tx) {
        return request.history_of().empty()
                   ? db::ListCurrentAliases(tx, request.project())
                   : db::ListAliasMoves(tx, request.project(), request.history_of(), kMostMoves);
      }));
  if (moves.empty() && !request.history_of().empty())
    return NotFound("no checkpoint has ever had the alias {}; `track aliases` lists them",
                    Quoted(request.history_of()));
  v1::ListAliasesResponse response;
  response.mutable_moves()->Add(moves.begin(), moves.end());
  return response;
}

}  // namespace trackd
