#pragma once

#include <string>
#include <vector>

#include "client/track/terminal/terminal.h"

namespace trackd {

struct Cell {
  // NOLINTBEGIN(google-explicit-constructor): rows are written as plain lists.
  Cell(std::string shown = "", Style how = Style::kPlain) : text(std::move(shown)), style(how) {}
  Cell(const char* shown) : text(shown) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;
  Style style = Style::kPlain;
};

using Rows = std::vector<std::vector<Cell>>;

inline constexpr size_t kColumnGap = 2;

// Prints rows with their columns aligned, below `header` unless that is empty. On a terminal, the
// widest columns are cut until the lines fit.
void PrintTable(const std::vector<std::string>& header, Rows rows, std::string_view indent = "");

// The same below a title, after an empty line. Prints nothing if there are no rows.
void PrintSection(const std::string& title, const std::vector<std::string>& header, Rows rows);

// A field of CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front.
std::string CsvText(std::string_view text);

}  // namespace trackd
