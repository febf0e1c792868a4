#include "client/spool/journal_writer.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/names.h"
#include "base/text.h"
#include "client/spool/known_secrets.h"

namespace trackd {
namespace {

using journal::RecordType;

constexpr size_t kLargestSegment = 4 << 20;
constexpr size_t kMaxReasonBytes = 1000;
// More than the headers and fixed fields of a shape and its points together.
constexpr size_t kRecordOverhead = 72;
// With the type, the shape, the step and the time.
constexpr size_t kPointsHeadBytes =
    journal::kRecordHeaderBytes + sizeof(RecordType) + sizeof(uint32_t) + 2 * sizeof(int64_t);
// A broken disk is not asked again at every call.
constexpr Seconds kRetryAfter{0.5};

size_t RecordBytes(const JournalWriter::Row& row) {
  return kPointsHeadBytes + (row.scalars.size() + (row.wall_time ? 1 : 0)) * sizeof(double);
}

}  // namespace

StatusOr<JournalWriter> JournalWriter::Create(const Path& folder) {
  JournalWriter writer(folder);
  RETURN_IF_ERROR(writer.MakeRoom(kRecordOverhead));
  return writer;
}

Status JournalWriter::AppendPoints(const Row& row) {
  if (!HasCurrentShape(row)) RETURN_IF_ERROR(TakeShape(row));
  // Sized once: appending field by field would take most of a call's time.
  record_.resize(RecordBytes(row));
  char* next = &record_[journal::kRecordHeaderBytes];
  const auto put = [&next](auto field) {
    StoreAt(std::exchange(next, next + sizeof field), field);
  };
  put(row.wall_time ? RecordType::kTimedPoints : RecordType::kPoints);
  put(shape_number_.value_or(0));
  put(row.step);
  put(row.micros);
  if (row.wall_time) put(*row.wall_time);
  for (const Scalar& scalar : row.scalars) put(scalar.value);
  return WriteRecord();
}

Status JournalWriter::AppendEnding(const Ending& ending, int64_t micros) {
  failure_ = OkStatus();  // There will be no later try.
  RETURN_IF_ERROR(MakeRoom(kRecordOverhead + kMaxReasonBytes));
  BeginRecord(RecordType::kEnding);
  Put(record_, micros);
  Put(record_, ending.status);
  Put(record_, ending.provisional);
  Put(record_, ending.has_logs);
  record_ += Utf8Prefix(WithoutSecrets(ToUtf8(ending.reason)), kMaxReasonBytes);
  return WriteRecord();
}

Status JournalWriter::Restore() {
  if (!IsDeleted()) return OkStatus();
  const StatusOr<std::string> written = segment_->ReadBack();
  if (absl::IsNotFound(written.status())) {
    segment_.reset();  // The server reports the gap, unless it has those points already.
    return OkStatus();
  }
  RETURN_IF_ERROR(written.status());
  return ReplaceFile(std::exchange(segment_, nullptr)->path(), *written, Durability::kProcess);
}

bool JournalWriter::HasCurrentShape(const Row& row) const {
  if (!shape_number_ || !segment_ || segment_->room() < RecordBytes(row)) return false;
  ByteReader shape(shape_);
  return shape.Get<JournalReduction>() == row.reduction && shape.GetSized() == row.mode &&
         std::ranges::all_of(
             row.scalars, [&](const Scalar& scalar) { return shape.GetSized() == scalar.tag; }) &&
         shape.ok() && shape.rest().empty();
}

// Also makes room for the row's points, since a shape holds only within its segment.
Status JournalWriter::TakeShape(const Row& row) {
  shape_number_.reset();
  shape_.clear();
  Put(shape_, row.reduction);
  PutSized(shape_, row.mode);
  for (const Scalar& scalar : row.scalars) PutSized(shape_, scalar.tag);
  const size_t points_bytes = kRecordOverhead + row.scalars.size() * sizeof(double);
  if (segment_ && segment_->room() >= points_bytes) {
    if (const auto known = shapes_.find(shape_); known != shapes_.end()) {
      shape_number_ = known->second;
      return OkStatus();
    }
  }

  RETURN_IF_ERROR(CheckMode(row.mode));
  for (const Scalar& scalar : row.scalars) RETURN_IF_ERROR(CheckTag("tag", scalar.tag));
  RETURN_IF_ERROR(MakeRoom(shape_.size() + points_bytes));
  const auto number = static_cast<uint32_t>(shapes_.size());
  BeginRecord(RecordType::kShape);
  Put(record_, number);
  record_ += shape_;
  RETURN_IF_ERROR(WriteRecord());
  shape_number_ = shapes_[shape_] = number;
  return OkStatus();
}

Status JournalWriter::MakeRoom(size_t bytes) {
  if (segment_ && segment_->room() >= bytes) return OkStatus();
  if (!failure_.ok() && since_failure_.elapsed() < kRetryAfter) return failure_;
  // Before the full segment is closed, since Restore can still save it.
  if (IsGone(folder_)) return NotFound("{} was deleted", folder_.native());
  segment_.reset();
  shapes_.clear();
  shape_number_.reset();

  std::string header(journal::kMagic);
  Put(header, journal::kVersion);
  StatusOr<std::unique_ptr<Segment>> segment = Segment::Create(
      journal::SegmentPath(folder_, position_), std::max(next_capacity_, header.size() + bytes));
  failure_ = segment.ok() ? (*segment)->Append(header) : segment.status();
  if (!failure_.ok()) {
    since_failure_.Restart();
    next_capacity_ = kSmallestSegment;
    return failure_;
  }
  segment_ = *std::move(segment);
  next_capacity_ = std::min(next_capacity_ * 2, kLargestSegment);
  return OkStatus();
}

void JournalWriter::BeginRecord(RecordType type) {
  record_.assign(journal::kRecordHeaderBytes, '\0');
  Put(record_, type);
}

Status JournalWriter::WriteRecord() {
  const std::string_view body = std::string_view(record_).substr(journal::kRecordHeaderBytes);
  StoreAt(record_.data(), static_cast<uint32_t>(body.size()));
  StoreAt(record_.data() + sizeof(uint32_t), journal::Checksum(body, position_));
  if (Status written = segment_->Append(record_); !written.ok()) {
    segment_.reset();
    return written;
  }
  position_ += std::ssize(record_);
  return OkStatus();
}

}  // namespace trackd
