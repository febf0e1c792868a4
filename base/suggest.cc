#include "base/suggest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

#include "base/text.h"

namespace trackd {
namespace {

// Insertions, deletions, changes and swaps of neighbours, case aside.
size_t EditDistance(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t k) {
    return std::tolower(static_cast<unsigned char>(a[i])) ==
           std::tolower(static_cast<unsigned char>(b[k]));
  };
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i + 1;
    for (size_t k = 0; k < b.size(); ++k) {
      row[k + 1] = std::min({row[k] + 1, old[k + 1] + 1, old[k] + (same(i, k) ? 0 : 1)});
      if (i > 0 && k > 0 && same(i, k - 1) && same(i - 1, k))
        row[k + 1] = std::min(row[k + 1], older[k - 1] + 1);
    }
  }
  return row.back();
}

}  // namespace

void Suggester::Consider(std::string_view name) {
  const size_t tolerated = std::min<size_t>((typed_.size() + 1) / 3, 3);
  if (name == typed_ || name.size() > typed_.size() + tolerated ||
      typed_.size() > name.size() + tolerated)
    return;
  const size_t distance = EditDistance(typed_, name);
  if (distance > tolerated || distance >= distance_) return;
  best_ = name;
  distance_ = distance;
}

std::string Suggester::Question() const {
  return best_.empty() ? "" : fmt::format("; did you mean {}?", Quoted(best_));
}

}  // namespace trackd
