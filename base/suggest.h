#pragma once

#include <cstdint>
#include <string>

namespace trackd {

// Finds the name that a mistyped one was probably meant to be.
class Suggester {
 public:
  explicit Suggester(std::string typed) : typed_(std::move(typed)) {}

  void Consider(std::string_view name);

  // `; did you mean "name"?`, or empty if nothing came close.
  std::string Question() const;

 private:
  const std::string typed_;
  std::string best_;
  size_t distance_ = SIZE_MAX;
};

}  // namespace trackd
