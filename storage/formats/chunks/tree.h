#pragma once

#include "base/status.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

// Succeeds only if laying out the tree in a folder cannot reach outside it or write one path twice.
// Otherwise InvalidArgument, naming the path; also if it has more than kMaxTreeEntries.
StatusOr<v1::Tree> ParseTree(const std::string& serialized);

// Whether two entries would be laid out alike, their modes aside.
bool HaveSameContent(const v1::Tree::Entry& a, const v1::Tree::Entry& b);

int64_t SizeOf(const v1::Blob& blob);

}  // namespace trackd
