#include "client/track/query/checkout.h"

#include <unistd.h>

#include <algorithm>

#include "base/names.h"
#include "storage/export/layout.h"
#include "storage/formats/chunks/chunker.h"
#include "storage/formats/chunks/digest.h"
#include "storage/formats/chunks/tree.h"

namespace trackd {
namespace {

using Entry = StoredFiles::Entry;
using Kind = TargetFolder::Kind;

Kind KindOf(const Entry& entry) {
  if (entry.type() == Entry::TYPE_DIRECTORY) return Kind::kDirectory;
  return entry.type() == Entry::TYPE_SYMLINK ? Kind::kSymlink : Kind::kFile;
}

// Cuts the file as an upload would, and notes where it has chunks of `content`. Returns whether it
// is that content.
bool Compare(const Path& path, const v1::Blob& content, std::map<std::string, int64_t>& reusable,
             Checkout::OldFile& old, Reporter& reporter) {
  const StatusOr<File> file = File::Open(path);
  if (!file.ok()) return false;
  std::set<std::string_view> wanted;
  for (const v1::ChunkRef& chunk : content.chunks()) wanted.insert(chunk.digest());
  const struct stat info = file->Stat().value_or<struct stat>({});
  const int64_t size = info.st_size;
  std::vector<std::string> digests;
  std::string buffer(std::min<int64_t>(size, 8 * kMaxChunkBytes), '\0');
  int count = 0;
  bool same = true;
  for (int64_t offset = 0; offset < size;) {
    const size_t got = file->ReadInto(offset, buffer).value_or(0);
    const bool at_end = offset + static_cast<int64_t>(got) >= size;
    if (got < buffer.size() && !at_end) return false;
    for (std::string_view rest(buffer.data(), got); rest.size() >= (at_end ? 1 : kMaxChunkBytes);
         ++count) {
      const std::string_view chunk = rest.substr(0, FirstChunkSize(rest));
      const Digest digest = Digest::Of(chunk);
      same =
          same && count < content.chunks_size() && content.chunks(count).digest() == digest.bytes();
      if (wanted.contains(digest.bytes())) reusable.emplace(digest.bytes(), offset);
      digests.emplace_back(digest.bytes());
      offset += std::ssize(chunk);
      rest.remove_prefix(chunk.size());
      reporter.Progress(std::ssize(chunk));
    }
  }
  old = {info.st_ino, std::move(digests)};
  return same && count == content.chunks_size();
}

Status SetMode(const Path& path, const Entry& entry) {
  const mode_t mode =
      (entry.permissions() & ACCESSPERMS) | (KindOf(entry) == Kind::kFile ? S_IRUSR : S_IRWXU);
  return chmod(path.c_str(), mode) == 0 ? OkStatus() : FileError("set the mode of", path, errno);
}

// Another rank may be restoring the same checkpoint to this folder.
Status WriteLink(const Path& path, const std::string& target) {
  if (symlink(target.c_str(), path.c_str()) == 0) return OkStatus();
  const int error = errno;
  std::error_code ignored;
  return read_symlink(path, ignored) == target ? OkStatus() : FileError("create", path, error);
}

StatusOr<std::string> ReadAgain(const StoredFiles& files, const StatusOr<File>& old, int64_t offset,
                                const v1::ChunkRef& chunk) {
  StatusOr<std::string> bytes = old.ok() ? old->Read(offset, chunk.size()) : old.status();
  if (bytes.ok() && Digest::Of(*bytes).bytes() == chunk.digest()) return bytes;
  BlobDownload download = files.NewDownload();  // The file has changed since the plan.
  download.Want(chunk);
  return download.Next();
}

Status WriteFile(const StoredFiles& files, const Path& path, const v1::Blob& content,
                 const std::map<std::string, int64_t>& reusable, BlobDownload& download,
                 Reporter& reporter) {
  const StatusOr<File> old = reusable.empty() ? absl::NotFoundError("") : File::Open(path);
  ASSIGN_OR_RETURN(PendingFile file, content.chunks_size() > 1
                                         ? PendingFile::CreateUnnamed(path, S_IRUSR | S_IWUSR)
                                         : PendingFile::Create(path, S_IRUSR | S_IWUSR));
  for (const v1::ChunkRef& chunk : content.chunks()) {
    const auto local = reusable.find(chunk.digest());
    ASSIGN_OR_RETURN(const std::string bytes, local == reusable.end()
                                                  ? download.Next()
                                                  : ReadAgain(files, old, local->second, chunk));
    RETURN_IF_ERROR(file.Append(bytes));
    reporter.Progress(std::ssize(bytes));
  }
  return file.Publish(Durability::kProcess);
}

bool HasLogContent(Remote& remote, const Path& path, const v1::LogFile& log) {
  const StatusOr<File> file = File::Open(path);
  int64_t offset = 0;
  const auto compare = [&](std::string_view piece) {
    const bool same =
        file->Read(std::exchange(offset, offset + std::ssize(piece)), piece.size()).value_or("") ==
        piece;
    return same ? OkStatus() : absl::CancelledError();
  };
  return file.ok() && file->Read(log.size(), 1).value_or("?").empty() &&
         CopyLogFile(remote, log.id(), 0, log.size(), compare).ok();
}

}  // namespace

StatusOr<Checkout> Checkout::Plan(const StoredFiles& files, TargetFolder& target,
                                  TaskReporter& reporter) {
  reporter.Begin("comparing", 0);
  Checkout plan(files, target);
  for (const auto& [place, entry] : files.entries()) {
    Job job{&entry};
    OldFile old;
    const auto is_same = [&](const Path& path) {
      std::error_code ignored;
      if (KindOf(*job.entry) == Kind::kSymlink)
        return read_symlink(path, ignored) == job.entry->link_target();
      return Compare(path, job.entry->content(), job.reusable, old, reporter);
    };
    ASSIGN_OR_RETURN(const bool needed, target.Check(place, KindOf(entry), is_same));
    if (needed) {
      if (old.digests) plan.old_files_[place] = std::move(old);
      plan.jobs_.push_back(std::move(job));
      plan.bytes_ += SizeOf(entry.content());
    } else if (KindOf(entry) == Kind::kFile) {
      plan.same_.push_back(&entry);
    }
  }
  for (const std::string& place : target.replaced()) {
    struct stat info{};
    if (lstat((target.root() / place).c_str(), &info) == 0 && S_ISREG(info.st_mode))
      plan.old_files_.try_emplace(place, OldFile{info.st_ino});
  }
  return plan;
}

Status Checkout::Write(Reporter& reporter) {
  BlobDownload download = files_->NewDownload();
  for (const Job& job : jobs_) {
    if (KindOf(*job.entry) != Kind::kFile) continue;
    for (const v1::ChunkRef& chunk : job.entry->content().chunks()) {
      if (!job.reusable.contains(chunk.digest())) download.Want(chunk);
    }
  }
  for (const auto& [entry, reusable] : jobs_) {
    const Kind kind = KindOf(*entry);
    ASSIGN_OR_RETURN(const Path path, target_->Prepare(entry->path(), kind));
    if (kind == Kind::kFile)
      RETURN_IF_ERROR(WriteFile(*files_, path, entry->content(), reusable, download, reporter));
    RETURN_IF_ERROR(kind == Kind::kSymlink ? WriteLink(path, entry->link_target())
                                           : SetMode(path, *entry));
  }
  // These may be another user's.
  for (const Entry* entry : same_) SetMode(target_->root() / entry->path(), *entry).IgnoreError();
  return OkStatus();
}

StatusOr<LogCheckout> LogCheckout::Plan(Remote& remote, const std::string& experiment_id,
                                        std::optional<int32_t> rank, TargetFolder& target,
                                        bool with_system) {
  v1::ListLogFilesRequest request;
  request.set_experiment_id(experiment_id);
  ASSIGN_OR_RETURN(const v1::ListLogFilesResponse listed, remote.ListLogFiles(request));
  LogCheckout plan(remote, target);
  for (const v1::LogFile& log : listed.files()) {
    if ((rank && log.rank() != *rank) || (!with_system && ModeOf(log.path()) == kSystemMode))
      continue;
    const std::string path = RankFolder(rank ? 0 : log.rank()) / log.place();
    RETURN_IF_ERROR(CheckRelativePath("the log file", path));
    ASSIGN_OR_RETURN(const bool needed, target.Check(path, Kind::kFile, [&](const Path& there) {
      return HasLogContent(remote, there, log);
    }));
    if (needed) plan.missing_[path] = log;
    ++plan.file_count_;
    plan.bytes_ += log.size();
  }
  return plan;
}

Status LogCheckout::Write(Reporter& reporter) {
  for (const auto& [path, log] : missing_) {
    ASSIGN_OR_RETURN(const Path full, target_->Prepare(path, Kind::kFile));
    ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(full));
    RETURN_IF_ERROR(CopyLogFile(*remote_, log.id(), 0, log.size(), [&](std::string_view piece) {
      reporter.Progress(std::ssize(piece));
      return file.Append(piece);
    }));
    RETURN_IF_ERROR(file.Publish(Durability::kProcess));
  }
  return OkStatus();
}

}  // namespace trackd
