#include "storage/formats/series/cells.h"

#include <array>

#include "base/bytes.h"
#include "base/crc32c.h"
#include "storage/formats/planes.h"

namespace trackd {
namespace {

// Half as many again as a power of two, so that evenly spaced steps fill 256 cells or so.
constexpr size_t kMostCells = 384;

constexpr std::array kCellNumbers = {&Cell::x, &Cell::sum, &Cell::min, &Cell::max,
                                     &Cell::nonfinite_x};

void MergeNeighbours(Cells& sorted) {
  const auto key = [&](const Cell& cell) {
    return sorted.exponent == kExactCells ? cell.x : CellNumber(cell.x, sorted.exponent);
  };
  std::vector<Cell> merged;
  double last_key = NAN;
  for (const Cell& cell : sorted.cells) {
    const double own = key(cell);
    own == std::exchange(last_key, own) ? merged.back().Merge(cell) : merged.push_back(cell);
  }
  sorted.cells = std::move(merged);
}

template <typename T>
void PutColumn(const std::vector<Cell>& cells, T Cell::* member, std::string& out) {
  std::vector<T> column(cells.size());
  std::ranges::transform(cells, column.begin(), member);
  CompressPlanes(AsBytes<T>(column), sizeof(T), out);
}

template <typename T>
Status GetColumn(std::string_view& input, T Cell::* member, std::vector<Cell>& cells) {
  std::array<T, kMostCells> column{};
  RETURN_IF_ERROR(DecompressPlanes(input, sizeof(T), reinterpret_cast<char*>(column.data()),
                                   cells.size() * sizeof(T)));
  for (size_t i = 0; i < cells.size(); ++i) cells[i].*member = column[i];
  return OkStatus();
}

}  // namespace

int32_t FinestExponent(double low, double high) {
  constexpr int32_t kSafeDigits = 50;
  return std::ilogb(std::max({std::abs(low), std::abs(high), 1e-290})) - kSafeDigits;
}

Cells Coarsen(Cells given) {
  if (!std::ranges::is_sorted(given.cells, {}, &Cell::x))
    std::ranges::sort(given.cells, {}, &Cell::x);
  MergeNeighbours(given);
  if (given.cells.size() <= kMostCells) return given;

  const double low = given.cells.front().x;
  const double high = given.cells.back().x;
  // Divided first, because the difference itself may overflow.
  const double width = high / (kMostCells - 2) - low / (kMostCells - 2);
  given.exponent = std::max(
      {given.exponent, FinestExponent(low, high), width > 0 ? std::ilogb(width) + 1 : kExactCells});
  MergeNeighbours(given);
  return given;
}

std::string EncodeCells(const std::vector<Cell>& cells) {
  std::string out;
  Put(out, static_cast<uint16_t>(cells.size()));
  PutColumn(cells, &Cell::count, out);
  for (const auto member : kCellNumbers) PutColumn(cells, member, out);
  AppendCrc32c(out);
  return out;
}

StatusOr<std::vector<Cell>> DecodeCells(std::string_view bytes) {
  if (!RemoveCrc32c(bytes)) return Damaged("a tile of a curve is damaged");
  ByteReader reader(bytes);
  std::vector<Cell> cells(reader.Get<uint16_t>());
  if (cells.size() > kMostCells) return Damaged("a tile of a curve has {} cells", cells.size());
  std::string_view rest = reader.rest();
  RETURN_IF_ERROR(GetColumn(rest, &Cell::count, cells));
  for (const auto member : kCellNumbers) RETURN_IF_ERROR(GetColumn(rest, member, cells));
  return cells;
}

}  // namespace trackd
