#include "client/track/terminal/table.h"

#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace trackd {
namespace {

constexpr size_t kNarrowestCut = 8;

void FitWidths(std::vector<size_t>& widths, size_t room) {
  for (size_t total =
           std::accumulate(widths.begin(), widths.end(), kColumnGap * (widths.size() - 1));
       total > room; --total) {
    size_t& widest = *std::ranges::max_element(widths);
    if (widest <= kNarrowestCut) return;
    --widest;
  }
}

}  // namespace

void PrintTable(const std::vector<std::string>& header, Rows rows, std::string_view indent) {
  if (!header.empty()) {
    std::vector<Cell>& top = *rows.emplace(rows.begin());
    for (const std::string& title : header) top.emplace_back(title, Style::kBold);
  }
  std::vector<size_t> widths(1);
  for (std::vector<Cell>& row : rows) {
    while (!row.empty() && row.back().text.empty()) row.pop_back();
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], DisplayWidth(row[i].text = Printable(row[i].text)));
  }
  if (const std::optional<TerminalSize> terminal = SizeOfTerminal(STDOUT_FILENO))
    FitWidths(widths, terminal->columns - indent.size());
  for (const std::vector<Cell>& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string text = CutToWidth(row[i].text, widths[i]);
      line += Styled(text, row[i].style);
      if (i + 1 < row.size()) line.append(widths[i] - DisplayWidth(text) + kColumnGap, ' ');
    }
    fmt::print("{}\n", line);
  }
}

void PrintSection(const std::string& title, const std::vector<std::string>& header, Rows rows) {
  if (rows.empty()) return;
  fmt::print("\n{}\n", Styled(title, Style::kBold));
  PrintTable(header, std::move(rows), "  ");
}

std::string CsvText(std::string_view text) {
  std::string field = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return text.find_first_of(",;\"\r\n") == std::string_view::npos ? field : '"' + field + '"';
}

}  // namespace trackd
