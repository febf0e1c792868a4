// Folders that other users of the machine cannot enter.
#pragma once

#include "base/file.h"

namespace trackd {

// Removes all permissions of other users from `folder`. The group keeps its permissions if it is
// the user's private group, as "trackd" is for the service, because its members were added to read
// the folder. Does nothing if the folder is already closed to others, since somebody set it up on
// purpose, or if its mode cannot be changed.
void CloseToOtherUsers(const Path& folder);

// Creates a folder that is closed in this way, unless it exists.
Status MakeClosedFolder(const Path& folder);

}  // namespace trackd
