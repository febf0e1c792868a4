#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "base/clock.h"
#include "client/spool/journal_format.h"
#include "client/spool/segment.h"
#include "trackd/scalar.h"

namespace trackd {

// Appends to a new journal. Appended records survive the death of the process. After an error, it
// continues in a new segment as soon as it can create one. Not thread-safe.
class JournalWriter {
 public:
  static constexpr size_t kMaxScalarsPerRecord = 1024;

  // `folder` must exist.
  static StatusOr<JournalWriter> Create(const Path& folder);

  struct Row {
    std::string_view mode;
    JournalReduction reduction = JournalReduction::kNone;
    int64_t step = 0;
    // The time at which the row is written, and the time that the user gave instead, if any.
    int64_t micros = 0;
    std::optional<double> wall_time;
    std::span<const Scalar> scalars;
  };

  // InvalidArgument: the mode or a tag is not acceptable, and nothing was written. NotFound: the
  // folder has been deleted.
  Status AppendPoints(const Row& row);

  Status AppendEnding(const Ending& ending, int64_t micros);

  // Whether somebody has deleted the current segment's file.
  bool IsDeleted() const { return segment_ && IsGone(segment_->path()); }
  // Recreates the deleted file in the folder, which must exist, and continues in a new segment.
  Status Restore();

 private:
  // Segments start small and double, so that a writer of a few points is cheap.
  static constexpr size_t kSmallestSegment = 64 << 10;

  explicit JournalWriter(Path folder) : folder_(std::move(folder)) {}

  // Makes sure that `bytes` fit into the current segment.
  Status MakeRoom(size_t bytes);
  void BeginRecord(journal::RecordType type);
  Status WriteRecord();
  // Makes the row's shape the current one.
  Status TakeShape(const Row& row);
  bool HasCurrentShape(const Row& row) const;

  Path folder_;
  std::unique_ptr<Segment> segment_;
  size_t next_capacity_ = kSmallestSegment;
  int64_t position_ = 0;
  // The numbers of the shapes that the current segment defines.
  std::unordered_map<std::string, uint32_t> shapes_;

  Status failure_;
  Stopwatch since_failure_;

  // The last row's shape, which the next row usually has too. Unset once it is no longer valid.
  std::optional<uint32_t> shape_number_;
  std::string shape_;
  // Reused, to spare allocations.
  std::string record_;
};

}  // namespace trackd
