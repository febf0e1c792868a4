#pragma once

#include <string>

#include "trackd/values.h"

namespace trackd {

// Returns what TensorBoard's Text tab shows for a table that has passed CleanTable. No name or cell
// is taken for markup there. Long texts are cut, and so is a large table, with a note that says so.
std::string TableAsHtml(const Table& table);

}  // namespace trackd
