#include "storage/tables/tiles.h"

namespace trackd::db {

StatusOr<std::string> GetTileIndex(Transaction& tx, const TileSet& set) {
  return tx.Value<std::string>("SELECT data FROM tile_indexes WHERE series = ?1 AND axis = ?2",
                               {set.series, set.axis});
}

StatusOr<std::string> GetTile(Transaction& tx, const TileSet& set, int level, int number) {
  return tx.Value<std::string>(
      "SELECT data FROM tiles WHERE series = ?1 AND axis = ?2 AND level = ?3 AND number = ?4",
      {set.series, set.axis, level, number});
}

Status PutTileIndex(Transaction& tx, const TileSet& set, std::string_view index) {
  return tx.Execute(
      "INSERT INTO tile_indexes VALUES (?1, ?2, ?3) ON CONFLICT (series, axis) DO UPDATE SET data "
      "= ?3",
      {set.series, set.axis, Bytes{index}});
}

Status InsertTile(Transaction& tx, const TileSet& set, int level, int number,
                  std::string_view cells) {
  return tx.Execute("INSERT INTO tiles VALUES (?1, ?2, ?3, ?4, ?5)",
                    {set.series, set.axis, level, number, Bytes{cells}});
}

Status DeleteTilesFrom(Transaction& tx, const TileSet& set, int level, int number) {
  return tx.Execute(
      "DELETE FROM tiles WHERE series = ?1 AND axis = ?2 AND level = ?3 AND number >= ?4",
      {set.series, set.axis, level, number});
}

}  // namespace trackd::db
