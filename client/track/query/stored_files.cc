#include "client/track/query/stored_files.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/suggest.h"
#include "base/text.h"
#include "storage/formats/chunks/tree.h"

namespace trackd {
namespace {

constexpr int kMaxLinksFollowed = 40;

std::string Normalized(const Path& path) {
  std::string normal = path.lexically_normal();
  if (normal.ends_with('/')) normal.pop_back();
  return normal == "." ? "" : normal;
}

}  // namespace

Status StoredFiles::Add(const v1::Blob& tree) {
  ASSIGN_OR_RETURN(v1::Tree fetched, FetchTree(*remote_, project_, tree));
  const bool overlays = !entries_.empty();
  for (Entry& entry : *fetched.mutable_entries()) {
    const std::string path = entry.path();
    // Nothing may end up below a file or a symlink. '0' follows '/'.
    if (overlays && entry.type() != Entry::TYPE_DIRECTORY)
      entries_.erase(entries_.lower_bound(path + "/"), entries_.lower_bound(path + "0"));
    for (size_t slash = path.find('/'); overlays && slash != std::string::npos;
         slash = path.find('/', slash + 1)) {
      const auto above = entries_.find(path.substr(0, slash));
      if (above != entries_.end() && above->second.type() != Entry::TYPE_DIRECTORY)
        entries_.erase(above);
    }
    entries_[path] = std::move(entry);
  }
  return OkStatus();
}

Status StoredFiles::Narrow(const std::string& path) {
  const std::string wanted = Normalized(path);
  if (wanted.empty()) return OkStatus();
  const std::string prefix = wanted + "/";
  const auto is_outside = [&](const Entries::value_type& entry) {
    return entry.first != wanted && !entry.first.starts_with(prefix);
  };
  if (std::ranges::all_of(entries_, is_outside)) return NoSuchPath(wanted);
  std::erase_if(entries_, is_outside);
  return OkStatus();
}

int64_t StoredFiles::CountFiles() const {
  return std::ranges::count_if(
      entries_, [](const auto& entry) { return entry.second.type() != Entry::TYPE_DIRECTORY; });
}

int64_t StoredFiles::CountBytes() const {
  int64_t bytes = 0;
  for (const auto& [path, entry] : entries_) bytes += SizeOf(entry.content());
  return bytes;
}

StatusOr<const StoredFiles::Entry*> StoredFiles::FindFile(const std::string& path) const {
  std::string wanted = Normalized(path);
  if (wanted.empty() && CountFiles() == 1) {
    wanted = std::ranges::find_if(entries_, [](const auto& entry) {
               return entry.second.type() != Entry::TYPE_DIRECTORY;
             })->first;
  }
  for (int links = 0; links < kMaxLinksFollowed; ++links) {
    // The path itself, or the nearest entry above it.
    auto found = entries_.find(wanted);
    for (size_t end = wanted.rfind('/');
         found == entries_.end() && end != std::string::npos && end > 0;
         end = wanted.rfind('/', end - 1)) {
      found = entries_.find(wanted.substr(0, end));
    }
    if (found == entries_.end()) break;
    const Entry& entry = found->second;
    if (entry.type() == Entry::TYPE_FILE && entry.path() == wanted) return &entry;
    if (entry.type() != Entry::TYPE_SYMLINK) break;
    wanted = Normalized((Path(entry.path()).parent_path() / entry.link_target()).native() +
                        wanted.substr(entry.path().size()));
  }
  return NoSuchPath(path);
}

StatusOr<std::string> StoredFiles::Read(const Entry& file, int64_t offset, int64_t size) {
  BlobDownload download = NewDownload();
  // With the offsets at which they start.
  std::vector<std::pair<const v1::ChunkRef*, int64_t>> overlapping;
  int64_t start = 0;
  for (const v1::ChunkRef& chunk : file.content().chunks()) {
    if (size == 0 || start - offset >= size) break;
    if (start + chunk.size() > offset) {
      if (chunk.digest() !=
          (overlapping.empty() ? last_digest_ : overlapping.back().first->digest()))
        download.Want(chunk);
      overlapping.emplace_back(&chunk, start);
    }
    start += chunk.size();
  }
  std::string bytes;
  bytes.reserve(std::clamp<int64_t>(start - offset, 0, size));
  for (const auto& [chunk, begin] : overlapping) {
    if (chunk->digest() != last_digest_) {
      ASSIGN_OR_RETURN(last_chunk_, download.Next());
      last_digest_ = chunk->digest();
    }
    bytes.append(last_chunk_, std::max<int64_t>(offset - begin, 0), size - std::ssize(bytes));
  }
  return bytes;
}

Status StoredFiles::NoSuchPath(const std::string& path) const {
  constexpr size_t kShown = 5;
  Suggester suggester(path);
  std::vector<std::string> shown;
  for (const auto& [other, entry] : entries_) {
    suggester.Consider(other);
    if (entry.type() != Entry::TYPE_DIRECTORY && shown.size() < kShown)
      shown.push_back(Quoted(other));
  }
  return NotFound("{}; the files are {}{}{}",
                  path.empty() ? "give the path of a file" : "there is no file " + Quoted(path),
                  fmt::join(shown, ", "), CountFiles() > std::ssize(shown) ? ", ..." : "",
                  suggester.Question());
}

StatusOr<StoredFiles> FetchFilesOf(Remote& remote, const v1::FindCheckpointResponse& found,
                                   bool with_code, const std::string& path) {
  const v1::Checkpoint& checkpoint = found.checkpoint();
  StoredFiles files(remote, found.experiment().project());
  if (with_code) RETURN_IF_ERROR(files.Add(found.provenance().code()));
  for (const v1::Checkpoint& part : found.parts()) RETURN_IF_ERROR(files.Add(part.tree()));
  RETURN_IF_ERROR(files.Add(checkpoint.tree()));
  if (files.entries().empty()) {
    const std::string name = Quoted(found.experiment().name());
    if (!found.has_checkpoint())
      return NotFound("{} has no complete checkpoint{}", name, with_code ? " and no code" : "");
    if (checkpoint.external_uri().empty())
      return NotFound("the checkpoint at step {} of {} has no files", checkpoint.step(), name);
    return NotFound("the checkpoint at step {} of {} is saved by reference; its files are at {}",
                    checkpoint.step(), name, checkpoint.external_uri());
  }
  RETURN_IF_ERROR(files.Narrow(path));
  return files;
}

}  // namespace trackd
