#include "client/python/table_cells.h"

#include <nanobind/stl/string.h>

#include "client/python/conversions.h"

namespace trackd {
namespace {

namespace nb = nanobind;

Table::Cell CellFromPython(nb::handle cell) {
  if (cell.is_none()) return {};
  if (nb::isinstance<nb::bool_>(cell)) return nb::cast<bool>(cell);
  if (nb::isinstance<nb::int_>(cell)) return nb::cast<int64_t>(cell);
  if (nb::isinstance<nb::float_>(cell)) return nb::cast<double>(cell);
  if (nb::isinstance<nb::bytes>(cell)) return ImageFile{ToString(nb::borrow<nb::bytes>(cell))};
  return nb::cast<std::string>(cell);
}

struct CellToPython {
  nb::object operator()(std::monostate /*empty*/) const { return nb::none(); }
  nb::object operator()(const ImageFile& image) const { return ToBytes(image.contents); }
  nb::object operator()(const auto& plain) const { return nb::cast(plain); }
};

}  // namespace

std::vector<std::vector<Table::Cell>> RowsFromPython(const nb::list& rows) {
  std::vector<std::vector<Table::Cell>> converted;
  for (const nb::handle row : rows) {
    std::vector<Table::Cell>& cells = converted.emplace_back();
    for (const nb::handle cell : row) cells.push_back(CellFromPython(cell));
  }
  return converted;
}

nb::list ColumnsToPython(const Table& table) {
  nb::list columns;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    nb::list cells;
    for (const std::vector<Table::Cell>& row : table.rows)
      cells.append(std::visit(CellToPython(), row[column]));
    columns.append(cells);
  }
  return columns;
}

}  // namespace trackd
