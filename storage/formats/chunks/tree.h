#pragma once

#include "base/status.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Parses a tree, and checks that writing it to a folder cannot reach outside that folder or write a
// path twice. InvalidArgument names the bad path, or says that there are more than kMaxTreeEntries.
StatusOr<v1::Tree> ParseTree(const std::string& serialized);

// Whether two entries have the same type and content. Permissions are ignored.
bool HaveSameContent(const v1::Tree::Entry& a, const v1::Tree::Entry& b);

int64_t SizeOf(const v1::Blob& blob);

}  // namespace trackd
