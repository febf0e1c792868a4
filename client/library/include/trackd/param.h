#pragma once

#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#pragma GCC visibility push(default)
namespace trackd {

// A hyperparameter: any JSON value. The default is null.
//
//   Params params = {{"lr", 0.1}, {"layers", Param::List({64, 64})},
//                    {"optimizer", Param::Object({{"name", "adam"}})}};
class Param {
 public:
  Param() = default;

  // NOLINTBEGIN(google-explicit-constructor): params are written as plain values.
  Param(bool flag) : json_(flag ? "true" : "false") {}
  template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer>>>
  Param(Integer number) : json_(std::to_string(number)) {}
  // JSON has no NaN or infinity; they become the strings "NaN", "Infinity" and "-Infinity".
  Param(double number);
  Param(std::string_view text);
  Param(const std::string& text) : Param(std::string_view(text)) {}
  Param(const char* text) : Param(std::string_view(text)) {}
  // NOLINTEND(google-explicit-constructor)

  static Param List(const std::vector<Param>& items);
  static Param Object(const std::map<std::string, Param>& members);
  // `json` is not checked here. If it is invalid, the server refuses the param and names it.
  static Param FromJson(std::string json);

  const std::string& json() const { return json_; }

 private:
  std::string json_ = "null";
};

using Params = std::map<std::string, Param>;

}  // namespace trackd
#pragma GCC visibility pop
