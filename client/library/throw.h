// The public API throws where the code behind it returns a Status.
#pragma once

#include "base/status.h"
#include "trackd/errors.h"

namespace trackd {

[[noreturn]] inline void Throw(const Status& status) {
  if (absl::IsNotFound(status) || IsDeleted(status)) throw NotFoundError(Message(status));
  if (absl::IsUnavailable(status)) throw UnavailableError(Message(status));
  if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status))
    throw AccessError(Message(status));
  throw Error(Message(status));
}

template <typename T>
T ValueOrThrow(StatusOr<T> result) {
  if (!result.ok()) Throw(result.status());
  return *std::move(result);
}

}  // namespace trackd
