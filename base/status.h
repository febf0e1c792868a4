// Errors as values: constructors that format their message, and macros that pass errors up.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace trackd {

using absl::OkStatus;
using absl::Status;
using absl::StatusCode;
using absl::StatusOr;

template <typename... Args>
Status MakeError(StatusCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

// The input is wrong, and trying again will not help.
template <typename... Args>
Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return MakeError(StatusCode::kInvalidArgument, format, std::forward<Args>(args)...);
}

template <typename... Args>
Status NotFound(fmt::format_string<Args...> format, Args&&... args) {
  return MakeError(StatusCode::kNotFound, format, std::forward<Args>(args)...);
}

// Tells apart errors that have the same status code. It is preserved across gRPC and the helper's
// socket.
enum class ErrorReason : uint8_t {
  kNone,
  // The experiment is in the trash or deleted, and accepts no more data.
  kDeleted,
  // The server has no room for the call now. It can be sent again soon.
  kBusy,
};

Status WithReason(Status status, ErrorReason reason);
ErrorReason ReasonOf(const Status& status);
// Convert a reason to and from its name in the API. kNone has the empty name, and an unknown name
// gives kNone.
std::string_view NameOf(ErrorReason reason);
ErrorReason ErrorReasonNamed(std::string_view name);

template <typename... Args>
Status Deleted(fmt::format_string<Args...> format, Args&&... args) {
  return WithReason(MakeError(StatusCode::kOutOfRange, format, std::forward<Args>(args)...),
                    ErrorReason::kDeleted);
}
inline bool IsDeleted(const Status& status) { return ReasonOf(status) == ErrorReason::kDeleted; }

// Stored or transmitted bytes are not what was written.
template <typename... Args>
Status Damaged(fmt::format_string<Args...> format, Args&&... args) {
  return MakeError(StatusCode::kDataLoss, format, std::forward<Args>(args)...);
}

inline std::string Message(const Status& status) { return std::string(status.message()); }

// The error for data on disk that is in the format of a later release.
inline Status NewerFormat(std::string_view what, int64_t found, int64_t known) {
  return MakeError(StatusCode::kFailedPrecondition,
                   "{} has format version {}, but this trackd reads up to {}; upgrade trackd", what,
                   found, known);
}

}  // namespace trackd

#define RETURN_IF_ERROR(expression)                               \
  do {                                                            \
    if (::trackd::Status failure = (expression); !failure.ok()) { \
      return failure;                                             \
    }                                                             \
  } while (false)

#define TRACKD_JOIN_TOKENS(a, b) a##b
#define TRACKD_JOIN(a, b) TRACKD_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TRACKD_ASSIGN_OR_RETURN(result, target, ...)   \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, ...) \
  TRACKD_ASSIGN_OR_RETURN(TRACKD_JOIN(result_, __COUNTER__), target, __VA_ARGS__)
