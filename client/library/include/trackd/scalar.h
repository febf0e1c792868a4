#pragma once

#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace trackd {

// A named number. It does not own its tag.
struct Scalar {
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Scalar(std::string_view name, Number number) : tag(name), value(static_cast<double>(number)) {}

  std::string_view tag;
  double value;
};

}  // namespace trackd
#pragma GCC visibility pop
