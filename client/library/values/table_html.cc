// The view is HTML and not a Markdown table, because Markdown leaves a block of HTML alone. Only
// HTML's own few characters need escaping, and the view also works with Markdown turned off.
#include "client/library/values/table_html.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace trackd {
namespace {

// TensorBoard sanitizes each step's text on every request, which is slow.
constexpr size_t kShownRows = 100;
constexpr size_t kShownColumns = 50;
constexpr size_t kShownTextBytes = 2000;
// No further row is added after this.
constexpr size_t kShownTableBytes = 128 << 10;

std::string TextAsHtml(std::string_view text) {
  const std::string_view shown = Utf8Prefix(text, kShownTextBytes);
  std::string html;
  for (const char c : shown) {
    switch (c) {
      case '&':
        html += "&amp;";
        break;
      case '<':
        html += "&lt;";
        break;
      case '>':
        html += "&gt;";
        break;
      case '\n':
        html += "<br>";
        break;
      default:
        // Markdown takes some control characters for line ends, and others for its own marks.
        html += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return shown.size() < text.size() ? html + "…" : html;
}

struct CellAsHtml {
  std::string operator()(std::monostate /*empty*/) const { return ""; }
  std::string operator()(const std::string& text) const { return TextAsHtml(text); }
  // TensorBoard removes an image whose data is inline.
  std::string operator()(const ImageFile& /*image*/) const { return "<em>image</em>"; }
  std::string operator()(const auto& number) const { return fmt::to_string(number); }
};

}  // namespace

std::string TableAsHtml(const Table& table) {
  const size_t columns = std::min(table.columns.size(), kShownColumns);
  std::string html = "<table><thead><tr>";
  for (size_t i = 0; i < columns; ++i)
    html += fmt::format("<th>{}</th>", TextAsHtml(table.columns[i]));
  html += "</tr></thead><tbody>";
  size_t rows = 0;
  for (; rows < std::min(table.rows.size(), kShownRows) && html.size() < kShownTableBytes; ++rows) {
    html += "<tr>";
    for (size_t i = 0; i < columns; ++i)
      html += fmt::format("<td>{}</td>", std::visit(CellAsHtml(), table.rows[rows][i]));
    html += "</tr>";
  }
  html += "</tbody></table>";
  if (rows < table.rows.size() || columns < table.columns.size()) {
    html += fmt::format("\n\n<p>This shows {} of {} rows and {} of {} columns.</p>", rows,
                        table.rows.size(), columns, table.columns.size());
  }
  return html;
}

}  // namespace trackd
