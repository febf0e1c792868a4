#include "client/track/delivery/log_file_sender.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/crc32c.h"
#include "base/names.h"
#include "base/text.h"
#include "storage/formats/events/event_index.h"
#include "storage/formats/record.h"

namespace trackd {
namespace {

constexpr int64_t kBytesPerRequest = 4 << 20;
// A smaller file is compared whole at each change; of a larger one that grew, only the ends.
constexpr int64_t kCompareWholeUpTo = 1 << 20;
constexpr int64_t kEndBytes = 4 << 10;
constexpr int kTries = 3;

// Aborted if the file has shrunk meanwhile.
StatusOr<std::string> ReadRange(const File& file, int64_t begin, int64_t end) {
  StatusOr<std::string> bytes = file.Read(begin, end - begin);
  if (bytes.ok() && std::ssize(*bytes) == end - begin) return bytes;
  return MakeError(StatusCode::kAborted, "{}",
                   bytes.ok() ? file.path().native() + " keeps changing" : Message(bytes.status()));
}

StatusOr<uint32_t> CrcOfRange(const File& file, int64_t begin, int64_t end, uint32_t crc = 0) {
  for (; begin < end; begin += kBytesPerRequest) {
    ASSIGN_OR_RETURN(const std::string bytes,
                     ReadRange(file, begin, std::min(end, begin + kBytesPerRequest)));
    crc = Crc32c(bytes, crc);
  }
  return crc;
}

StatusOr<uint32_t> CrcOfEnds(const File& file, int64_t size) {
  ASSIGN_OR_RETURN(const uint32_t start, CrcOfRange(file, 0, std::min(size, kEndBytes)));
  return CrcOfRange(file, std::max<int64_t>(0, size - kEndBytes), size, start);
}

double ModifiedAt(const struct stat& info) {
  return static_cast<double>(info.st_mtim.tv_sec) + static_cast<double>(info.st_mtim.tv_nsec) / 1e9;
}

// Another sender may have seen more of a growing file. Opening it makes NFS ask its server.
int64_t SizeNow(const Path& path) {
  const StatusOr<File> file = File::Open(path, O_RDONLY | O_NONBLOCK);
  const StatusOr<struct stat> info = file.ok() ? file->Stat() : file.status();
  return info.ok() ? info->st_size : 0;
}

StatusOr<v1::FindLogFileResponse> Find(LogTarget& target, const v1::LogFileName& name,
                                       int64_t size) {
  v1::FindLogFileRequest request;
  request.set_writer_id(target.writer_id);
  *request.mutable_name() = name;
  request.set_size(size);
  return target.remote.FindLogFile(request);
}

}  // namespace

bool LogFileSender::Observe(const struct stat& info) {
  const auto state = [](const struct stat& s) {
    return std::tuple(s.st_ino, s.st_size, s.st_mtim.tv_sec, s.st_mtim.tv_nsec);
  };
  if (state(info) == state(seen_)) return false;
  seen_ = info;
  since_change_.Restart();
  pending_ = true;
  return true;
}

Status LogFileSender::Send(LogTarget& target, Urgency urgency) {
  if (urgency == Urgency::kRoutine &&
      !IsReadyToSend(path_, since_change_.elapsed(), since_sent_.elapsed()))
    return OkStatus();
  const StatusOr<File> file = File::Open(path_, O_RDONLY | O_NONBLOCK);
  Status status = file.status();
  for (int tries = 0; file.ok() && tries < kTries; ++tries) {
    status = SendOpenFile(target, *file, urgency);
    if (status.ok()) {
      reported_ = false;
      return status;
    }
    version_.reset();
    if (!absl::IsAborted(status)) break;
  }
  if (file.ok() && !absl::IsInvalidArgument(status) && !absl::IsAborted(status)) {
    return status;
  }
  // It is tried again when it changes, and at the end.
  pending_ = false;
  unverified_ = true;
  if (!absl::IsNotFound(status) && !std::exchange(reported_, true)) {
    target.reporter.Loss(
        fmt::format("the log file {} is not stored: {}", Quoted(name_), Message(status)));
  }
  return OkStatus();
}

Status LogFileSender::SendOpenFile(LogTarget& target, const File& file, Urgency urgency) {
  ASSIGN_OR_RETURN(const struct stat info, file.Stat());
  ASSIGN_OR_RETURN(const bool continues, StillContinues(file, info, urgency));
  if (!continues) RETURN_IF_ERROR(FindVersion(target, file, info, urgency));
  if (!version_) return OkStatus();
  if (version_->shared) RETURN_IF_ERROR(CatchUpWithOthers(target, file, info.st_size, *version_));
  return SendNewBytes(target, file, info.st_size, urgency, *version_);
}

StatusOr<bool> LogFileSender::StillContinues(const File& file, const struct stat& info,
                                             Urgency urgency) {
  if (!version_ || info.st_ino != version_->inode || info.st_size < version_->size) return false;
  const Version& version = *version_;
  const bool is_events = !version.name.fingerprint().empty();
  // A file of headers was sent as a plain one; with data it has an identity.
  if (!is_events && IsEventFileName(path_.filename().native())) return false;
  const bool grew = info.st_size > version.size;
  // Each record of an event file was checked as it was sent.
  unverified_ |= !is_events;
  if (version.size > kCompareWholeUpTo && grew && (urgency != Urgency::kFinal || !unverified_)) {
    ASSIGN_OR_RETURN(const uint32_t crc, CrcOfEnds(file, version.size));
    return crc == version.ends_crc;
  }
  unverified_ = false;
  ASSIGN_OR_RETURN(const uint32_t crc, CrcOfRange(file, 0, version.size));
  return crc == version.crc;
}

Status LogFileSender::FindVersion(LogTarget& target, const File& file, const struct stat& info,
                                  Urgency urgency) {
  version_.reset();
  unverified_ = false;
  Version version{.inode = info.st_ino};
  version.name.set_path(name_);
  if (IsEventFileName(path_.filename().native())) {
    ASSIGN_OR_RETURN(const std::string start,
                     ReadRange(file, 0, std::min<int64_t>(info.st_size, kFingerprintBytes)));
    const EventFileStart found = ExamineStart(start);
    // Both clocks must agree: a writer may give its events any time.
    if (std::min(found.time, ModifiedAt(info)) > target.until) {
      pending_ = false;
      return OkStatus();
    }
    // An identity taken from bytes that have yet to heal would be another than the file's own.
    const bool waits = found.damaged ? !HasLasted(start, 0, urgency) : found.fingerprint.empty();
    if (waits && urgency != Urgency::kFinal) {
      pending_ = found.damaged;
      unverified_ = true;
      return OkStatus();
    }
    version.name.set_fingerprint(found.fingerprint);
  }

  ASSIGN_OR_RETURN(const v1::FindLogFileResponse known, Find(target, version.name, info.st_size));
  if (!known.versions().empty()) {
    const v1::FindLogFileResponse::Version& newest = known.versions(0);
    version.size = std::min(newest.size(), info.st_size);
    ASSIGN_OR_RETURN(version.crc, CrcOfRange(file, 0, version.size));
    // A shorter event file may be a stale copy, and nothing is lost by keeping the longer one.
    const bool truncated = version.name.fingerprint().empty() && info.st_size < newest.size() &&
                           SizeNow(path_) < newest.size();
    version.number = newest.number();
    version.records_end = newest.records_end();
    if (version.crc != newest.shared_crc() || truncated) {
      version = {.name = version.name, .number = newest.number() + 1, .inode = info.st_ino};
    }
  }
  version_ = std::move(version);
  return OkStatus();
}

Status LogFileSender::CatchUpWithOthers(LogTarget& target, const File& file, int64_t size,
                                        Version& version) {
  ASSIGN_OR_RETURN(const v1::FindLogFileResponse known, Find(target, version.name, size));
  for (const v1::FindLogFileResponse::Version& there : known.versions()) {
    const int64_t shared = std::min(there.size(), size);
    if (there.number() != version.number || shared <= version.size) continue;
    ASSIGN_OR_RETURN(version.crc, CrcOfRange(file, version.size, shared, version.crc));
    version.size = shared;
    version.announced = false;
    version.records_end = there.records_end();
    if (version.crc != there.shared_crc())
      return MakeError(StatusCode::kAborted, "it keeps changing");
  }
  return OkStatus();
}

Status LogFileSender::SendNewBytes(LogTarget& target, const File& file, int64_t size,
                                   Urgency urgency, Version& version) {
  int64_t end = size;
  if (!version.name.fingerprint().empty() && urgency != Urgency::kFinal) {
    ASSIGN_OR_RETURN(version.records_end, SoundEnd(file, version.records_end, size, urgency));
    end = std::clamp(version.records_end, version.size, size);
  }
  RequestSizer& sizer = target.remote.uploads();
  v1::AppendLogFileRequest request;
  request.set_writer_id(target.writer_id);
  *request.mutable_name() = version.name;
  request.set_version(version.number);
  // Once even with no new bytes: the file may be empty, or its last sender may have died before
  // saying that it is complete.
  while (version.size < end || !version.announced) {
    const int64_t piece_end = std::min(end, version.size + sizer.Limit(kBytesPerRequest));
    request.set_offset(version.size);
    request.set_prefix_crc(version.crc);
    request.set_complete(piece_end == end);
    ASSIGN_OR_RETURN(*request.mutable_data(), ReadRange(file, version.size, piece_end));
    ASSIGN_OR_RETURN(const v1::AppendLogFileResponse response,
                     sizer.Measure(piece_end - version.size,
                                   [&] { return target.remote.AppendLogFile(request); }));
    target.reporter.Pass(response.notices());
    target.reporter.Progress(std::ssize(request.data()));
    version.size = piece_end;
    version.crc = Crc32c(request.data(), version.crc);
    version.shared |= response.repeated();
    version.announced = true;
  }
  ASSIGN_OR_RETURN(version.ends_crc, CrcOfEnds(file, version.size));
  since_sent_.Restart();
  pending_ = end < size && damage_at_ == version.records_end;
  unverified_ |= end < size;
  return OkStatus();
}

StatusOr<int64_t> LogFileSender::SoundEnd(const File& file, int64_t offset, int64_t size,
                                          Urgency urgency) {
  for (int64_t wanted = kBytesPerRequest; offset < size;) {
    ASSIGN_OR_RETURN(const std::string bytes,
                     ReadRange(file, offset, std::min(size, offset + wanted)));
    for (RecordScanner scanner(bytes);;) {
      const std::string_view rest = std::string_view(bytes).substr(scanner.offset());
      const Record record = scanner.Next();
      if (record.state == Record::State::kIncomplete) {
        if (offset + static_cast<int64_t>(record.size) > size) return offset;
        wanted = std::max(kBytesPerRequest, static_cast<int64_t>(record.size));
        break;
      }
      const bool whole = record.state == Record::State::kWhole;
      if (!whole && !HasLasted(rest.substr(0, record.size), offset, urgency)) return offset;
      unverified_ |= !whole;
      offset += static_cast<int64_t>(record.size);
    }
  }
  return offset;
}

bool LogFileSender::HasLasted(std::string_view damage, int64_t offset, Urgency urgency) {
  if (std::exchange(damage_at_, offset) != offset) since_damage_.Restart();
  return IsPastHealing(damage, since_damage_.elapsed(), urgency);
}

}  // namespace trackd
