#pragma once

#include <absl/functional/function_ref.h>

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "storage/formats/value_format.h"
#include "trackd/values.h"

namespace trackd {

// Reads the elements of an array, whatever their type.

// InvalidArgument: the type is unknown, or the shape does not match the bytes. `what` names the
// array in the error.
StatusOr<const TensorType*> CheckArray(std::string_view what, const ArrayView& array);

// Calls `visit` with all elements, a few thousand at a time. Fails like CheckArray, and for complex
// numbers.
Status VisitNumbers(std::string_view what, const ArrayView& array,
                    absl::FunctionRef<void(std::span<const double>)> visit);

// The same, as one vector.
template <typename T>
StatusOr<std::vector<T>> ToNumbers(std::string_view what, const ArrayView& array) {
  std::vector<T> numbers;
  RETURN_IF_ERROR(VisitNumbers(what, array, [&](std::span<const double> some) {
    numbers.insert(numbers.end(), some.begin(), some.end());
  }));
  return numbers;
}

// The range of an array's finite elements. If there are none, low is above high.
struct NumberRange {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
};
StatusOr<NumberRange> FindRange(std::string_view what, const ArrayView& array);

// "(3, 32, 32)", for messages.
std::string ShapeText(const ArrayView& array);

}  // namespace trackd
