#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/spool/journal_format.h"
#include "storage/formats/columns.h"

namespace trackd {

// All points at positions in (begin, end].
struct JournalPage {
  struct Series {
    JournalReduction reduction = JournalReduction::kNone;
    Columns points;
  };

  struct Damage {
    std::string text;
    // A last record that its writer did not live to finish.
    bool torn_tail = false;
  };

  int64_t begin = 0;
  int64_t end = 0;
  std::map<std::pair<std::string, std::string>, Series> series;  // By mode and tag.
  // The page stops for its size, not because the journal does.
  bool full = false;
  // What had to be skipped.
  std::vector<Damage> damage;
};

// Follows a journal, which may be growing. Others may remove segments that the server has.
class JournalReader {
 public:
  // Keeps a page, as a request, well below the server's limit.
  static constexpr size_t kLargestPage = 4 << 20;

  // Returns the points after `position`.
  JournalReader(Path folder, int64_t position) : folder_(std::move(folder)), after_(position) {}

  // Returns the next page, which may be empty. While the writer may live, bytes that are no record
  // are taken for one that is being written; once it is gone they are damage.
  // FailedPrecondition: the journal is of a later release.
  StatusOr<JournalPage> Read(bool writer_is_gone, size_t page_bytes = kLargestPage);

  // Leaves out of later pages what another sender has delivered.
  void SkipTo(int64_t position) { after_ = std::max(after_, position); }

  // These describe the last records read.
  const std::optional<Ending>& ending() const { return ending_; }
  std::optional<int64_t> last_step() const { return last_step_; }
  double last_time() const { return last_time_; }

 private:
  struct Shape {
    JournalReduction reduction = JournalReduction::kNone;
    std::string mode;
    std::vector<std::string> tags;
    // Where its points go in the page being built.
    std::vector<Columns*> columns;
  };

  // Opens the segment in which to go on. False if there is none.
  StatusOr<bool> OpenSegment(const std::vector<int64_t>& starts, JournalPage& page);
  // Reads up to the first bytes that are no record, or until the page is full.
  Status ReadRecords(JournalPage& page);
  // Moves to the next record before `limit`. False if there is none.
  StatusOr<bool> SkipDamage(int64_t limit, JournalPage& page);
  StatusOr<std::string> ReadAhead(size_t size) const;
  void TakeRecord(std::string_view body, JournalPage& page);
  void TakePoints(std::string_view fields, bool timed, JournalPage& page);

  Path folder_;
  int64_t after_;
  std::optional<File> segment_;
  int64_t segment_start_ = 0;
  int64_t next_segment_ = 0;
  int64_t position_ = 0;
  std::map<uint32_t, Shape> shapes_;
  int64_t page_room_ = 0;

  std::optional<Ending> ending_;
  std::optional<int64_t> last_step_;
  double last_time_ = 0;
};

}  // namespace trackd
