#include "client/spool/event_spool.h"

#include <fcntl.h>
#include <protozero/pbf_writer.hpp>

#include <algorithm>

#include "storage/formats/record.h"

namespace trackd {
namespace {

constexpr int64_t kFileBytes = 16 << 20;

// With the writer's id, since the server knows a file by its first records.
std::string Header(double wall_time, const std::string& writer_id) {
  enum EventField : uint8_t { kWallTime = 1, kFileVersion = 3, kSourceMetadata = 10 };
  enum SourceField : uint8_t { kWriter = 1 };
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(kWallTime, wall_time);
  event.add_string(kFileVersion, "brain.Event:2");
  protozero::pbf_writer(event, kSourceMetadata).add_string(kWriter, "trackd " + writer_id);
  return bytes;
}

}  // namespace

EventSpool::EventSpool(const RunFolder& run, const WriterManifest& writer, SpoolLimit limit)
    : spool_(run.spool()),
      folder_(run.writer(writer.id)),
      signature_(writer.Signature()),
      limit_(limit) {}

Status EventSpool::Append(const std::string& mode, std::string_view event, double wall_time) {
  auto open = files_.find(mode);
  if (open == files_.end() || open->second.size >= kFileBytes) {
    ASSIGN_OR_RETURN(OpenFile started, StartFile(mode, wall_time));
    open = files_.insert_or_assign(mode, std::move(started)).first;
  }
  // Only now, since a full file cannot leave before it has a successor.
  if (!open->second.has_events) RETURN_IF_ERROR(CheckRoom());
  RETURN_IF_ERROR(Write(open->second, event));
  open->second.has_events = true;
  return OkStatus();
}

bool EventSpool::HasDeletedFile() const {
  return std::ranges::any_of(files_,
                             [](const auto& open) { return IsGone(open.second.file.path()); });
}

StatusOr<EventSpool::OpenFile> EventSpool::StartFile(const std::string& mode, double wall_time) {
  // One by one, so that the folder of a writer that has been removed does not come back.
  Path folder = folder_.events();
  mkdir(folder.c_str(), kPrivateFolder);
  for (const Path& part : Path(mode)) mkdir((folder /= part).c_str(), kPrivateFolder);

  last_number_ = std::max(last_number_ + 1, WallMicros());
  const Path path =
      folder / fmt::format("events.out.tfevents.{:016}{}trackd", last_number_, signature_);
  ASSIGN_OR_RETURN(File file, File::Open(path, O_WRONLY | O_CREAT | O_EXCL));
  OpenFile open{{std::move(file), O_WRONLY}};
  if (Status written = Write(open, Header(wall_time, folder_.folder.filename())); !written.ok()) {
    RemoveAll(path).IgnoreError();
    return written;
  }
  return open;
}

Status EventSpool::CheckRoom() const {
  int64_t waiting = 0;
  for (const WriterFolder::EventFile& file : folder_.ListEventFiles()) {
    if (const StatusOr<struct stat> info = Stat(file.path); info.ok() && file.complete)
      waiting += info->st_size;
  }
  if (waiting <= limit_.For(spool_, waiting)) return OkStatus();
  return MakeError(StatusCode::kResourceExhausted,
                   "the spool is full of values that are waiting for the server; check the server, "
                   "or raise TRACKD_SPOOL_LIMIT");
}

Status EventSpool::Write(OpenFile& open, std::string_view event) {
  std::string record;
  AppendRecord(event, record);
  RETURN_IF_ERROR(CheckFileSizeLimit(open.file.path(), open.size + std::ssize(record)));
  Status written = open.file.Write(open.size, record);
  if (written.ok()) {
    open.size += std::ssize(record);
  } else if (!open.file.Truncate(open.size).ok()) {
    open.size = kFileBytes;  // Nothing may follow a torn record.
  }
  return written;
}

}  // namespace trackd
