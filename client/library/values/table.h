// Checks a user's table, and turns it into the form in which it is stored.
#pragma once

#include <string>

#include "base/status.h"
#include "trackd/values.h"

namespace trackd {

// Makes the table's names and texts valid UTF-8, and blanks the secrets in them. InvalidArgument
// names the row or the column that breaks a rule of Table. Both are counted from 0.
Status CleanTable(Table& table);

// Returns a serialized v1.Table. The table must have passed CleanTable.
std::string SerializeTable(const Table& table);

}  // namespace trackd
