#pragma once

#include "server/core/store/store.h"

namespace trackd {

// Brings the tiles of a curve up to date. It reads only the points that no valid tile covers, and
// holds up no writer while it does. Several servers may do this at once.
Status MakeTiles(Store& store, const TileWish& wish);

}  // namespace trackd
