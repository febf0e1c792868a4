#include "server/core/ingest/log_identity.h"

#include "base/names.h"
#include "base/text.h"
#include "storage/export/layout.h"
#include "storage/formats/chunks/digest.h"

namespace trackd {
namespace {

// SummaryWriters put ".<host>.<pid>." into the names of their files.
bool WroteFile(const db::Writer& writer, std::string_view path) {
  return path.find(fmt::format(".{}.{}.", writer.host, writer.pid)) != std::string_view::npos;
}

// In a folder that several ranks watch, whichever sends a file first is chance. So the file is that
// of the writer that wrote it, or else of the lowest rank.
StatusOr<db::Writer> FindOwner(Transaction& tx, const db::Writer& sender, std::string_view path) {
  if (WroteFile(sender, path)) return sender;
  ASSIGN_OR_RETURN(std::vector<db::Writer> writers, db::ListWriters(tx, sender.source.experiment));
  db::Writer* lowest = nullptr;
  for (db::Writer& writer : writers) {
    const bool shares_folder =
        !sender.logs_folder_id.empty() && writer.logs_folder_id == sender.logs_folder_id;
    if ((shares_folder || writer.source.rank == sender.source.rank) && WroteFile(writer, path))
      return std::move(writer);
    if (!shares_folder) continue;
    if (writer.source.rank < (lowest != nullptr ? *lowest : sender).source.rank) lowest = &writer;
  }
  return lowest != nullptr ? *lowest : sender;
}

// Plugins know their files by the end of the name, so the host goes in front.
StatusOr<std::string> FreePlace(Transaction& tx, const db::Writer& owner, const Path& path) {
  const std::string host = FolderName(Utf8Prefix(owner.host, 64));
  std::string place = path;
  for (int number = 1;; ++number) {
    ASSIGN_OR_RETURN(const bool taken,
                     db::IsPlaceTaken(tx, owner.source.experiment, owner.source.rank, place));
    if (!taken) return place;
    const std::string prefix = number == 1 ? host : fmt::format("{}-{}", host, number);
    place = path.parent_path() / fmt::format("{}.{}", prefix, path.filename().native());
  }
}

}  // namespace

StatusOr<std::string> LogFileKey(const db::Writer& sender, const v1::LogFileName& name) {
  RETURN_IF_ERROR(CheckRelativePath("the log file", name.path()));
  const std::string mode = ModeOf(name.path());
  RETURN_IF_ERROR(CheckMode(mode));
  const std::string experiment = std::to_string(static_cast<int64_t>(sender.source.experiment));
  if (name.fingerprint().empty()) {
    const std::string& folder =
        sender.logs_folder_id.empty() ? sender.source.attempt : sender.logs_folder_id;
    return UnforgeableId({experiment, "file", folder, name.path()});
  }
  RETURN_IF_ERROR(Digest::FromBytes(name.fingerprint()).status());
  return UnforgeableId({experiment, "events", mode, name.fingerprint()});
}

std::string LogFileId(std::string_view key, int64_t version) {
  return UnforgeableId({key, std::to_string(version)});
}

StatusOr<db::LogFile> CreateLogFile(Transaction& tx, const db::Writer& sender,
                                    const v1::LogFileName& name, int64_t version) {
  ASSIGN_OR_RETURN(const std::string key, LogFileKey(sender, name));
  ASSIGN_OR_RETURN(const db::Writer owner, FindOwner(tx, sender, name.path()));
  ASSIGN_OR_RETURN(const std::vector<db::LogFile> earlier, db::ListLogFileVersions(tx, key, 1));
  db::LogFile file{.uid = LogFileId(key, version),
                   .experiment = sender.source.experiment,
                   .key = key,
                   .version = version,
                   .rank = owner.source.rank,
                   .path = name.path(),
                   .place = name.path()};
  if (!name.fingerprint().empty()) {
    // A new version replaces the old one as a restart does.
    db::Source source{.uid = file.uid,
                      .experiment = file.experiment,
                      .rank = file.rank,
                      .from_file = true,
                      .attempt = fmt::format("{} {}", ToUtf8(file.path), file.uid),
                      .launch = key,
                      .restart_count = version,
                      .clock_offset = owner.source.clock_offset,
                      .owner = owner.source.owner,
                      .steps = {.resumed = owner.source.steps.resumed}};
    RETURN_IF_ERROR(db::InsertSource(tx, source));
    file.source = source.id;
  } else if (!earlier.empty()) {
    file.rank = earlier.front().rank;
    file.place = earlier.front().place;
  } else {
    ASSIGN_OR_RETURN(file.place, FreePlace(tx, owner, file.path));
  }
  RETURN_IF_ERROR(db::InsertLogFile(tx, file));
  return file;
}

}  // namespace trackd
