#pragma once

#include "client/spool/manifests.h"
#include "trackd/client.h"

namespace trackd {

// Converts all of an edit but its params. Secrets in its texts are blanked.
EditManifest ToManifest(const Edit& edit);

}  // namespace trackd
