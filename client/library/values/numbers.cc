#include "client/library/values/numbers.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/text.h"

namespace trackd {
namespace {

using Visitor = absl::FunctionRef<void(std::span<const double>)>;

enum class Half : uint16_t {};

template <typename T>
double Widen(T number) {
  return static_cast<double>(number);
}

double Widen(Half half) {
  const auto bits = static_cast<unsigned>(half);
  const unsigned exponent = (bits >> 10) & 0x1F;
  const unsigned fraction = bits & 0x3FF;
  double magnitude = fraction == 0 ? HUGE_VAL : NAN;
  if (exponent < 0x1F)
    magnitude =
        exponent == 0 ? fraction * 0x1p-24 : (fraction + 0x400) * 0x1p-25 * (1U << exponent);
  return (bits >> 15) == 0 ? magnitude : -magnitude;
}

template <typename T>
void VisitAs(const ArrayView& array, Visitor visit) {
  const auto* data = reinterpret_cast<const char*>(array.bytes.data());
  const size_t count = array.bytes.size() / sizeof(T);
  std::array<double, 2048> block;
  for (size_t begin = 0; begin < count; begin += block.size()) {
    const size_t size = std::min(block.size(), count - begin);
    for (size_t i = 0; i < size; ++i) block[i] = Widen(Load<T>(data + (begin + i) * sizeof(T)));
    visit({block.data(), size});
  }
}

}  // namespace

StatusOr<const TensorType*> CheckArray(std::string_view what, const ArrayView& array) {
  const TensorType* type = FindTensorType(array.type);
  if (type == nullptr) return Invalid("{} are of type {}; give numbers", what, Quoted(array.type));
  const std::optional<size_t> count = CountElements(array.shape);
  if (!count || *count * type->size != array.bytes.size())
    return Invalid("{} are {} numbers, which do not make the shape {}", what,
                   array.bytes.size() / type->size, ShapeText(array));
  return type;
}

Status VisitNumbers(std::string_view what, const ArrayView& array, Visitor visit) {
  using Reader = std::pair<std::string_view, void (*)(const ArrayView&, Visitor)>;
  static constexpr auto kReaders = std::to_array<Reader>({{"float16", VisitAs<Half>},
                                                          {"float32", VisitAs<float>},
                                                          {"float64", VisitAs<double>},
                                                          {"int8", VisitAs<int8_t>},
                                                          {"int16", VisitAs<int16_t>},
                                                          {"int32", VisitAs<int32_t>},
                                                          {"int64", VisitAs<int64_t>},
                                                          {"uint8", VisitAs<uint8_t>},
                                                          {"uint16", VisitAs<uint16_t>},
                                                          {"uint32", VisitAs<uint32_t>},
                                                          {"uint64", VisitAs<uint64_t>},
                                                          {"bool", VisitAs<uint8_t>}});
  RETURN_IF_ERROR(CheckArray(what, array).status());
  const auto* reader = std::ranges::find(kReaders, array.type, &Reader::first);
  if (reader == kReaders.end()) return Invalid("{} are complex; give their magnitudes", what);
  reader->second(array, visit);
  return OkStatus();
}

StatusOr<NumberRange> FindRange(std::string_view what, const ArrayView& array) {
  NumberRange range;
  RETURN_IF_ERROR(VisitNumbers(what, array, [&](std::span<const double> some) {
    NumberRange found = range;
    for (const double number : some) {
      if (number < found.low && std::isfinite(number)) found.low = number;
      if (number > found.high && std::isfinite(number)) found.high = number;
    }
    range = found;
  }));
  return range;
}

std::string ShapeText(const ArrayView& array) {
  return fmt::format("({})", fmt::join(array.shape, ", "));
}

}  // namespace trackd
