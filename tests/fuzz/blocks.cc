#include <algorithm>

#include "base/bytes.h"
#include "base/crc32c.h"
#include "storage/formats/series/batch.h"
#include "storage/formats/series/block.h"
#include "tests/fuzz/targets.h"

namespace trackd::fuzz {
namespace {

std::string WithChecksum(std::string_view bytes) {
  std::string sealed(bytes);
  AppendCrc32c(sealed);
  return sealed;
}

std::string WithoutChecksum(const std::string& sealed) {
  return sealed.substr(0, sealed.size() - sizeof(uint32_t));
}

bool SameBits(const Columns& a, const Columns& b) {
  return a.steps == b.steps && a.positions == b.positions &&
         AsBytes<double>(a.times) == AsBytes<double>(b.times) &&
         AsBytes<double>(a.values) == AsBytes<double>(b.values);
}

void RoundTrip(const Columns& points) {
  if (points.empty()) return;
  Require(SameBits(DecodeBlock(EncodeAxis(points), EncodeValues(points)).value(), points));
  Batch batch;
  Require(DecodeBatch(EncodeBatch({{SeriesId{1}, points}}), SeriesId{1}, batch).ok() &&
          SameBits(batch[SeriesId{1}], points));
}

void Run(std::string_view input) {
  const std::vector<std::string_view> parts = Parts(input);
  // A block that claims millions of points is within its rights, but slow.
  const bool is_huge =
      ByteReader(input.substr(std::min<size_t>(1, input.size()))).Get<uint32_t>() >> 13 != 0;
  if (!is_huge)
    RoundTrip(
        DecodeBlock(WithChecksum(parts.front()), WithChecksum(parts.back())).value_or(Columns()));

  Batch batch;
  if (DecodeBatch(WithChecksum(input), std::nullopt, batch).ok()) {
    for (const auto& [series, points] : batch) RoundTrip(points);
  }

  Columns raw;
  for (ByteReader reader(input); !reader.rest().empty();) {
    const auto step = reader.Get<int64_t>();
    const auto time = reader.Get<double>();
    const auto position = reader.Get<int64_t>();
    raw.Add(step, time, position, reader.Get<double>());
  }
  RoundTrip(raw);
}

}  // namespace

Target Blocks() {
  Columns few;
  few.Add(-1, 0.1, 7, 0.1);
  few.Add(5, 1e300, 9, -0.0);
  Columns many;
  for (int i = 0; i < 300; ++i) many.Add(i, 1.7e9 + i, int64_t{i} * 40, i % 7);
  Target target{
      "blocks", Run, {WithoutChecksum(EncodeBatch({{SeriesId{1}, few}, {SeriesId{2}, few}}))}};
  for (const Columns& points : {few, many})
    target.seeds.push_back(
        Joined({WithoutChecksum(EncodeAxis(points)), WithoutChecksum(EncodeValues(points))}));
  return target;
}

}  // namespace trackd::fuzz
