// Converts the cells of a table. In Python a cell is None, a bool, an int, a float, a str, or the
// bytes of an image file. Both functions need the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "trackd/values.h"

namespace trackd {

// `rows` is a list of lists. Throws if a cell has any other type.
std::vector<std::vector<Table::Cell>> RowsFromPython(const nanobind::list& rows);

// Returns a list of cells for each column.
nanobind::list ColumnsToPython(const Table& table);

}  // namespace trackd
