#include "storage/formats/series/batch.h"

#include <cstring>

#include "base/bytes.h"
#include "base/crc32c.h"

namespace trackd {
namespace {

constexpr uint8_t kVersion = 1;

template <typename T>
void AppendNumbers(std::string_view bytes, std::vector<T>& column) {
  const size_t size = column.size();
  column.resize(size + bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(column.data() + size), bytes.size());
}

}  // namespace

std::string EncodeBatch(const Batch& batch) {
  std::string out;
  Put(out, kVersion);
  const Columns* previous = nullptr;
  for (const auto& [series, points] : batch) {
    const bool new_axis = previous == nullptr || !points.SameAxis(*previous);
    Put(out, series);
    Put(out, new_axis ? static_cast<uint32_t>(points.size()) : 0U);
    if (new_axis) {
      out += AsBytes<int64_t>(points.steps);
      out += AsBytes<double>(points.times);
      out += AsBytes<int64_t>(points.positions);
    }
    out += AsBytes<double>(points.values);
    previous = &points;
  }
  AppendCrc32c(out);
  return out;
}

Status DecodeBatch(std::string_view bytes, std::optional<SeriesId> only_series, Batch& batch) {
  const auto version = ByteReader(bytes).Get<uint8_t>();
  if (version > kVersion) return NewerFormat("a batch of points", version, kVersion);
  if (!RemoveCrc32c(bytes) || bytes.empty()) return Damaged("a batch of points is damaged");
  ByteReader reader(bytes.substr(1));
  std::string_view steps;
  std::string_view times;
  std::string_view positions;
  while (!reader.rest().empty()) {
    const auto series = reader.Get<SeriesId>();
    if (const size_t count = reader.Get<uint32_t>(); count > 0) {
      steps = reader.Take(count * sizeof(int64_t));
      times = reader.Take(steps.size());
      positions = reader.Take(steps.size());
    }
    const std::string_view values = reader.Take(steps.size());
    if (!reader.ok()) return Damaged("a batch of points is cut short");
    if (only_series && series != *only_series) continue;
    Columns& points = batch[series];
    AppendNumbers(steps, points.steps);
    AppendNumbers(times, points.times);
    AppendNumbers(positions, points.positions);
    AppendNumbers(values, points.values);
  }
  return OkStatus();
}

size_t CountPoints(const Batch& batch) {
  size_t count = 0;
  for (const auto& [series, points] : batch) count += points.size();
  return count;
}

}  // namespace trackd
