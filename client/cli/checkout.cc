#include <unistd.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "client/cli/connect.h"
#include "client/cli/target_folder.h"
#include "client/cli/terminal.h"
#include "client/remote/blob_download.h"
#include "storage/base/names.h"
#include "storage/base/text.h"
#include "storage/blobs/digest.h"
#include "storage/blobs/tree.h"
#include "storage/logdir/layout.h"

namespace trackd {
namespace {

using Entry = v1::Tree::Entry;
using Kind = TargetFolder::Kind;

StatusOr<v1::Checkpoint> ChooseCheckpoint(const v1::DescribeExperimentResponse& description,
                                          const CheckoutOptions& options) {
  const v1::Checkpoint* chosen = nullptr;
  std::string steps;
  int listed = 0;
  for (const v1::Checkpoint& checkpoint : std::views::reverse(description.checkpoints())) {
    if (options.rank && checkpoint.rank() != *options.rank) continue;
    if (++listed <= 10) steps += fmt::format("{}{}", steps.empty() ? "" : ", ", checkpoint.step());
    if (options.step && checkpoint.step() != *options.step) continue;
    if (chosen == nullptr || checkpoint.rank() < chosen->rank()) chosen = &checkpoint;
  }
  if (chosen != nullptr) return *chosen;
  const std::string name = Quoted(description.experiment().name());
  if (!options.step || listed == 0) {
    return NotFound("{} has no checkpoint{}", name, options.rank ? " of that rank" : "");
  }
  return NotFound("{} has no checkpoint at step {}; the latest are at {}", name, *options.step,
                  steps);
}

Kind KindOf(const Entry& entry) {
  if (entry.type() == Entry::TYPE_DIRECTORY) return Kind::kDirectory;
  return entry.type() == Entry::TYPE_SYMLINK ? Kind::kSymlink : Kind::kFile;
}

bool HasContent(const Path& path, const v1::Blob& blob) {
  const StatusOr<File> file = File::Open(path);
  int64_t offset = 0;
  return file.ok() &&
         std::ranges::all_of(blob.chunks(),
                             [&](const v1::ChunkRef& chunk) {
                               const StatusOr<std::string> bytes = file->Read(
                                   std::exchange(offset, offset + chunk.size()), chunk.size());
                               return bytes.ok() && Digest::Of(*bytes).bytes() == chunk.digest();
                             }) &&
         file->Read(offset, 1).value_or("?").empty();
}

bool IsSame(const Path& path, const Entry& entry) {
  std::error_code ignored;
  if (KindOf(entry) == Kind::kSymlink) return read_symlink(path, ignored) == entry.link_target();
  return KindOf(entry) == Kind::kDirectory || HasContent(path, entry.content());
}

Status WriteEntry(const Entry& entry, const Path& path, BlobDownload& download,
                  Reporter& reporter) {
  if (KindOf(entry) == Kind::kSymlink) {
    return symlink(entry.link_target().c_str(), path.c_str()) == 0
               ? OkStatus()
               : FileError("create", path, errno);
  }
  if (KindOf(entry) == Kind::kFile) {
    ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(path, S_IRUSR | S_IWUSR));
    for (int i = 0; i < entry.content().chunks_size(); ++i) {
      ASSIGN_OR_RETURN(const std::string bytes, download.Next());
      RETURN_IF_ERROR(file.Append(bytes));
      reporter.Progress(std::ssize(bytes));
    }
    RETURN_IF_ERROR(file.Publish(Durability::kProcess));
  }
  const mode_t mode =
      (entry.mode() & ACCESSPERMS) | (KindOf(entry) == Kind::kFile ? S_IRUSR : S_IRWXU);
  return chmod(path.c_str(), mode) == 0 ? OkStatus() : FileError("set the mode of", path, errno);
}

Status CheckOutCheckpoint(Remote& remote, const v1::Experiment& experiment,
                          const CheckoutOptions& options) {
  ASSIGN_OR_RETURN(const v1::DescribeExperimentResponse description, Describe(remote, experiment));
  ASSIGN_OR_RETURN(const v1::Checkpoint checkpoint, ChooseCheckpoint(description, options));
  const auto is_of_other_rank = [&](const v1::Checkpoint& other) {
    return other.step() == checkpoint.step() && other.rank() != checkpoint.rank();
  };
  if (!options.rank && std::ranges::any_of(description.checkpoints(), is_of_other_rank)) {
    Note(fmt::format(
        "this is rank {}'s checkpoint; others have one at this step too, which --rank N gives",
        checkpoint.rank()));
  }
  ASSIGN_OR_RETURN(const v1::Tree tree, FetchTree(remote, experiment.project(), checkpoint.tree()));

  // Everything is checked before anything is written.
  const TargetFolder target(options.output, options.force);
  BlobDownload download(remote, experiment.project());
  std::vector<const Entry*> missing;
  int64_t bytes = 0;
  for (const Entry& entry : tree.entries()) {
    ASSIGN_OR_RETURN(const bool needed,
                     target.Check(entry.path(), KindOf(entry),
                                  [&](const Path& path) { return IsSame(path, entry); }));
    if (!needed) continue;
    missing.push_back(&entry);
    if (KindOf(entry) == Kind::kFile) download.Want(entry.content());
    bytes += SizeOf(entry.content());
  }
  RETURN_IF_ERROR(MakeDirectories(options.output));
  TerminalReporter reporter;
  reporter.Begin("checking out", bytes);
  for (const Entry* entry : missing) {
    ASSIGN_OR_RETURN(const Path path, target.Prepare(entry->path(), KindOf(*entry)));
    RETURN_IF_ERROR(WriteEntry(*entry, path, download, reporter));
  }
  reporter.ClearLine();
  PrintLine(fmt::format("checked out step {} of {} to {}: {}, {}", checkpoint.step(),
                        experiment.name(), options.output, Counted(checkpoint.file_count(), "file"),
                        HumanSize(checkpoint.size())));
  return OkStatus();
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

Status CheckOutLogs(Remote& remote, const v1::Experiment& experiment,
                    const CheckoutOptions& options) {
  v1::ListLogFilesRequest request;
  request.set_experiment_id(experiment.id());
  ASSIGN_OR_RETURN(const v1::ListLogFilesResponse listed, remote.ListLogFiles(request));
  const TargetFolder target(options.output, options.force);
  std::map<std::string, const v1::LogFile*> missing;
  int64_t count = 0;
  int64_t bytes = 0;
  for (const v1::LogFile& log : listed.files()) {
    if (options.rank && log.rank() != *options.rank) continue;
    const std::string path = RankFolder(options.rank ? 0 : log.rank()) / log.place();
    RETURN_IF_ERROR(CheckRelativePath("the log file", path));
    ASSIGN_OR_RETURN(const bool needed, target.Check(path, Kind::kFile, [&](const Path& there) {
      return HasLogContent(remote, there, log);
    }));
    if (needed) missing[path] = &log;
    ++count;
    bytes += log.size();
  }
  if (count == 0) return NotFound("{} has no log files", Quoted(experiment.name()));

  TerminalReporter reporter;
  reporter.Begin("checking out", bytes);
  for (const auto& [path, log] : missing) {
    ASSIGN_OR_RETURN(const Path full, target.Prepare(path, Kind::kFile));
    ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(full));
    RETURN_IF_ERROR(CopyLogFile(remote, log->id(), 0, log->size(), [&](std::string_view piece) {
      reporter.Progress(std::ssize(piece));
      return file.Append(piece);
    }));
    RETURN_IF_ERROR(file.Publish(Durability::kProcess));
  }
  reporter.ClearLine();
  PrintLine(fmt::format("checked out the logs of {} to {}: {}, {}", experiment.name(),
                        options.output, Counted(count, "file"), HumanSize(bytes)));
  return OkStatus();
}

}  // namespace

Status CheckoutCommand(const CommonOptions& common, const CheckoutOptions& options) {
  ASSIGN_OR_RETURN(const auto remote, Connect(common));
  ASSIGN_OR_RETURN(const v1::Experiment experiment,
                   FindExperiment(*remote, common, options.experiment));
  return options.logs ? CheckOutLogs(*remote, experiment, options)
                      : CheckOutCheckpoint(*remote, experiment, options);
}

}  // namespace trackd
