// Queries on tiles, the summaries from which long curves are charted. They are derived from the
// points, so any of them may be deleted.
#pragma once

#include <string>

#include "storage/database/database.h"

namespace trackd::db {

// One curve over one x axis.
struct TileSet {
  // For a curve over all ranks, the lowest rank's series.
  SeriesId series{};
  // Tells apart the sets of one series.
  std::string axis;
};

// A serialized internal::TileIndex. Both are empty if there is none.
StatusOr<std::string> GetTileIndex(Transaction& tx, const TileSet& set);
StatusOr<std::string> GetTile(Transaction& tx, const TileSet& set, int level, int number);

Status PutTileIndex(Transaction& tx, const TileSet& set, std::string_view index);
Status InsertTile(Transaction& tx, const TileSet& set, int level, int number,
                  std::string_view cells);
Status DeleteTilesFrom(Transaction& tx, const TileSet& set, int level, int number);

}  // namespace trackd::db
