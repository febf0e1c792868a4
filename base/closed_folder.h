// Folders that other users of the machine cannot enter.
#pragma once

#include "base/file.h"

namespace trackd {

// Takes all rights from other users. The group keeps its rights if it is the user's own, as
// "trackd" is for the service: whoever is in that one was put there to read the folder. A folder
// that is closed to others already was set up on purpose, and stays as it is. So does one whose
// mode cannot be changed.
void CloseToOtherUsers(const Path& folder);

// Creates a folder that is closed in this way, unless it exists.
Status MakeClosedFolder(const Path& folder);

}  // namespace trackd
