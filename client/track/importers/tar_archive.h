#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "base/file.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Fills a buffer, and returns fewer bytes only at the end.
using MemberReader = absl::FunctionRef<StatusOr<size_t>(std::span<char>)>;

// Hands the content of each file in a .tar.gz to `store`, and returns a serialized Tree of all
// members, without the first part of their paths. Nothing is unpacked to disk. DataLoss: the
// archive is damaged, has a path that would leave its folder, or unpacks to more than its limit.
StatusOr<std::string> ReadTarArchive(const Path& archive,
                                     absl::FunctionRef<StatusOr<v1::Blob>(MemberReader)> store);

}  // namespace trackd
