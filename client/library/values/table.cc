#include "client/library/values/table.h"

#include <protozero/pbf_writer.hpp>

#include <set>

#include "base/text.h"
#include "client/library/values/media_files.h"
#include "client/spool/known_secrets.h"

namespace trackd {
namespace {

// The numbers of fields, as in proto/trackd/v1/values.proto.
enum TableField : uint8_t { kTableColumns = 1, kTableCells };
enum CellField : uint8_t { kCellNumber = 1, kCellInteger, kCellFlag, kCellText, kCellImage };

Status CleanColumnNames(std::vector<std::string>& columns) {
  if (columns.empty()) return Invalid("the table has no column names; give one for each column");
  std::set<std::string_view> seen;
  for (std::string& name : columns) {
    if (name.empty()) return Invalid("column {} has no name; give it one", seen.size());
    name = WithoutSecrets(ToUtf8(name));
    if (!seen.insert(name).second)
      return Invalid("the column name {} is a duplicate; give each column its own", Quoted(name));
  }
  return OkStatus();
}

struct CellWriter {
  void operator()(std::monostate /*empty*/) {}
  void operator()(bool flag) { cell.add_bool(kCellFlag, flag); }
  void operator()(int64_t integer) { cell.add_sint64(kCellInteger, integer); }
  void operator()(double number) { cell.add_double(kCellNumber, number); }
  void operator()(const std::string& text) { cell.add_string(kCellText, text); }
  void operator()(const ImageFile& image) { cell.add_bytes(kCellImage, image.contents); }

  protozero::pbf_writer cell;
};

}  // namespace

Status CleanTable(Table& table) {
  RETURN_IF_ERROR(CleanColumnNames(table.columns));
  for (size_t row = 0; row < table.rows.size(); ++row) {
    std::vector<Table::Cell>& cells = table.rows[row];
    if (cells.size() != table.columns.size())
      return Invalid("row {} has {} cell(s), but the table has {} column(s)", row, cells.size(),
                     table.columns.size());
    for (size_t column = 0; column < cells.size(); ++column) {
      if (auto* text = std::get_if<std::string>(&cells[column]))
        *text = WithoutSecrets(ToUtf8(*text));
      const auto* image = std::get_if<ImageFile>(&cells[column]);
      if (image != nullptr && !IsImageFile(image->contents))
        return Invalid("the bytes in row {} of the column {} are not a PNG, JPEG or GIF file", row,
                       Quoted(table.columns[column]));
    }
  }
  return OkStatus();
}

std::string SerializeTable(const Table& table) {
  std::string bytes;
  protozero::pbf_writer message(bytes);
  for (const std::string& name : table.columns) message.add_string(kTableColumns, name);
  // A nested writer would leave out an empty cell, so each cell is written here first.
  std::string cell_bytes;
  for (const std::vector<Table::Cell>& row : table.rows) {
    for (const Table::Cell& cell : row) {
      cell_bytes.clear();
      std::visit(CellWriter{protozero::pbf_writer(cell_bytes)}, cell);
      message.add_message(kTableCells, cell_bytes);
    }
  }
  return bytes;
}

}  // namespace trackd
