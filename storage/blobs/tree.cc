#include "storage/blobs/tree.h"

#include <string_view>
#include <unordered_map>

#include "storage/base/names.h"
#include "storage/base/text.h"

namespace trackd {

StatusOr<v1::Tree> ParseTree(const std::string& serialized) {
  v1::Tree tree;
  if (!tree.ParseFromString(serialized)) return Invalid("a list of files is not a Tree message");
  std::unordered_map<std::string_view, v1::Tree::Entry::Type> types;
  for (const v1::Tree::Entry& entry : tree.entries()) {
    RETURN_IF_ERROR(CheckRelativePath("the path", entry.path()));
    if (!types.emplace(entry.path(), entry.type()).second) {
      return Invalid("the path {} is listed twice", Quoted(entry.path()));
    }
  }
  for (const v1::Tree::Entry& entry : tree.entries()) {
    const std::string_view path = entry.path();
    for (size_t end = path.find('/'); end != std::string_view::npos;
         end = path.find('/', end + 1)) {
      const auto parent = types.find(path.substr(0, end));
      if (parent != types.end() && parent->second != v1::Tree::Entry::TYPE_DIRECTORY) {
        return Invalid("the path {} lies below a file or a symlink", Quoted(path));
      }
    }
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
