#include "storage/formats/series/block.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/crc32c.h"
#include "storage/formats/planes.h"

namespace trackd {
namespace {

constexpr uint8_t kVersion = 1;
constexpr uint32_t kMaxPoints = 1U << 24;

enum class TimeForm : uint8_t { kMicros = 0, kBits = 1 };

template <typename T>
Status GetPlanes(std::string_view& input, std::vector<T>& numbers) {
  return DecompressPlanes(input, sizeof(T), reinterpret_cast<char*>(numbers.data()),
                          numbers.size() * sizeof(T));
}

// The first number as it is, then differences, folded so that small negative ones stay small.
void PutDeltas(const std::vector<int64_t>& numbers, std::string& out) {
  Put(out, numbers.front());
  std::vector<uint64_t> folded(numbers.size() - 1);
  for (size_t i = 0; i < folded.size(); ++i) {
    const uint64_t delta =
        static_cast<uint64_t>(numbers[i + 1]) - static_cast<uint64_t>(numbers[i]);
    folded[i] = (delta << 1) ^ (0 - (delta >> 63));
  }
  CompressPlanes(AsBytes<uint64_t>(folded), sizeof(uint64_t), out);
}

StatusOr<std::vector<int64_t>> GetDeltas(std::string_view& input, size_t count) {
  ByteReader reader(input);
  auto number = reader.Get<uint64_t>();
  if (!reader.ok()) return Damaged("a block of points is cut short");
  input = reader.rest();
  std::vector<int64_t> numbers(count);
  numbers.front() = static_cast<int64_t>(number);
  RETURN_IF_ERROR(DecompressPlanes(input, sizeof(int64_t),
                                   reinterpret_cast<char*>(numbers.data() + 1),
                                   (count - 1) * sizeof(int64_t)));
  for (int64_t& next : std::span(numbers).subspan(1)) {
    const auto folded = static_cast<uint64_t>(next);
    number += (folded >> 1) ^ (0 - (folded & 1));
    next = static_cast<int64_t>(number);
  }
  return numbers;
}

bool SameBits(double a, double b) {
  return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
}

std::optional<std::vector<int64_t>> AsWholeMicros(const std::vector<double>& times) {
  std::vector<int64_t> micros;
  micros.reserve(times.size());
  for (const double time : times) {
    micros.push_back(std::abs(time) < 1e12 ? std::llrint(time * 1e6) : 0);
    if (!SameBits(MicrosToSeconds(micros.back()), time)) return std::nullopt;
  }
  return micros;
}

// Checks the version and the checksum, and takes both off.
Status Unwrap(std::string_view& part) {
  const auto version = ByteReader(part).Get<uint8_t>();
  if (version > kVersion) return NewerFormat("a block of points", version, kVersion);
  if (!RemoveCrc32c(part) || part.empty()) return Damaged("a block of points is damaged");
  part.remove_prefix(1);
  return OkStatus();
}

Status DecodeAxis(std::string_view axis, Columns& points) {
  ByteReader reader(axis);

  const auto count = reader.Get<uint32_t>();
  const auto time_form = reader.Get<TimeForm>();
  if (count == 0 || count > kMaxPoints) return Damaged("a block claims {} points", count);
  std::string_view rest = reader.rest();
  ASSIGN_OR_RETURN(points.steps, GetDeltas(rest, count));
  ASSIGN_OR_RETURN(points.positions, GetDeltas(rest, count));
  ASSIGN_OR_RETURN(const std::vector<int64_t> times, GetDeltas(rest, count));
  points.times.resize(count);
  std::ranges::transform(times, points.times.begin(), [&](int64_t time) {
    return time_form == TimeForm::kMicros ? MicrosToSeconds(time) : std::bit_cast<double>(time);
  });
  return OkStatus();
}

}  // namespace

std::string EncodeAxis(const Columns& points) {
  std::optional<std::vector<int64_t>> times = AsWholeMicros(points.times);
  std::string out;
  Put(out, kVersion);
  Put(out, static_cast<uint32_t>(points.size()));
  Put(out, times ? TimeForm::kMicros : TimeForm::kBits);
  if (!times) {
    times.emplace(points.size());
    std::ranges::transform(points.times, times->begin(),
                           [](double time) { return std::bit_cast<int64_t>(time); });
  }
  PutDeltas(points.steps, out);
  PutDeltas(points.positions, out);
  PutDeltas(*times, out);
  AppendCrc32c(out);
  return out;
}

std::string EncodeValues(const Columns& points) {
  const std::vector<float> narrow(points.values.begin(), points.values.end());
  const bool fits = std::ranges::equal(narrow, points.values, SameBits);
  const uint8_t width = fits ? sizeof(float) : sizeof(double);
  std::string out;
  Put(out, kVersion);
  Put(out, width);
  CompressPlanes(fits ? AsBytes<float>(narrow) : AsBytes<double>(points.values), width, out);
  AppendCrc32c(out);
  return out;
}

StatusOr<Columns> DecodeBlock(std::string_view axis, std::string_view values) {
  Columns points;
  RETURN_IF_ERROR(Unwrap(axis));
  RETURN_IF_ERROR(Unwrap(values));
  RETURN_IF_ERROR(DecodeAxis(axis, points));
  ByteReader reader(values);
  const bool is_narrow = reader.Get<uint8_t>() == sizeof(float);
  std::string_view rest = reader.rest();
  if (is_narrow) {
    std::vector<float> narrow(points.size());
    RETURN_IF_ERROR(GetPlanes(rest, narrow));
    points.values.assign(narrow.begin(), narrow.end());
  } else {
    points.values.resize(points.size());
    RETURN_IF_ERROR(GetPlanes(rest, points.values));
  }
  return points;
}

}  // namespace trackd
