#include "storage/formats/chunks/tree.h"

#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <climits>
#include <vector>

#include "base/names.h"
#include "base/text.h"
#include "storage/formats/chunks/digest.h"

namespace trackd {
namespace {

using Entry = v1::Tree::Entry;

Status NoTree() { return Invalid("a list of files is not a Tree message"); }

// Before the parser runs, which makes a hundred bytes of an empty message's two.
Status CheckCounts(const std::string& serialized) try {
  constexpr auto kMessage = protozero::pbf_wire_type::length_delimited;
  size_t entries = 0;
  for (protozero::pbf_reader tree(serialized);
       tree.next(v1::Tree::kEntriesFieldNumber, kMessage);) {
    RETURN_IF_ERROR(CheckTreeEntries(++entries));
    for (auto entry = tree.get_message(); entry.next(Entry::kContentFieldNumber, kMessage);) {
      for (auto blob = entry.get_message(); blob.next(v1::Blob::kChunksFieldNumber, kMessage);) {
        if (blob.get_view().size() < Digest::kSize) return NoTree();
      }
    }
  }
  return OkStatus();
} catch (const protozero::exception&) {
  return NoTree();
}

// Puts what lies below a path right after it.
bool Precedes(const Entry* a, const Entry* b) {
  const auto rank = [](char c) { return c == '/' ? INT_MIN : int{c}; };
  return std::ranges::lexicographical_compare(a->path(), b->path(), {}, rank, rank);
}

}  // namespace

StatusOr<v1::Tree> ParseTree(const std::string& serialized) {
  RETURN_IF_ERROR(CheckCounts(serialized));
  v1::Tree tree;
  if (!tree.ParseFromString(serialized)) return NoTree();
  std::vector<const Entry*> sorted;
  for (const Entry& entry : tree.entries()) {
    RETURN_IF_ERROR(CheckRelativePath("the path", entry.path()));
    sorted.push_back(&entry);
  }
  std::ranges::sort(sorted, Precedes);
  for (size_t i = 1; i < sorted.size(); ++i) {
    const Entry& before = *sorted[i - 1];
    const std::string& path = sorted[i]->path();
    if (path == before.path()) return Invalid("the path {} is listed twice", Quoted(path));
    if (before.type() != Entry::TYPE_DIRECTORY && path.starts_with(before.path() + "/"))
      return Invalid("the path {} lies below a file or a symlink", Quoted(path));
  }
  return tree;
}

bool HaveSameContent(const v1::Tree::Entry& a, const v1::Tree::Entry& b) {
  return a.type() == b.type() && a.link_target() == b.link_target() &&
         std::ranges::equal(a.content().chunks(), b.content().chunks(), {}, &v1::ChunkRef::digest,
                            &v1::ChunkRef::digest);
}

int64_t SizeOf(const v1::Blob& blob) {
  int64_t size = 0;
  for (const v1::ChunkRef& chunk : blob.chunks()) size += chunk.size();
  return size;
}

}  // namespace trackd
