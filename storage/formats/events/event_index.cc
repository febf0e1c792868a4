#include "storage/formats/events/event_index.h"

#include <cmath>

#include "base/names.h"
#include "base/text.h"
#include "storage/formats/chunks/digest.h"
#include "storage/formats/events/event_values.h"
#include "storage/formats/events/value_decoder.h"
#include "storage/formats/record.h"

namespace trackd {
namespace {

constexpr size_t kMaxSkipped = 5;

// One of these anywhere would replace the inferred HParams columns of all runs.
constexpr std::string_view kHParamsExperimentTag = "_hparams_/experiment";

class Indexer {
 public:
  void AddRecord(const Record& record, int64_t offset) {
    offset_ = offset;
    size_ = static_cast<int64_t>(record.size);
    if (AddPlainScalars(record.payload)) return;
    if (!ParseEvent(record.payload, event_)) return Skip(offset, "a record that is not an event");
    NoteTime();
    if (event_.what_case() == tb::Event::kGraphDef) AddPoint(kGraphTag, std::nullopt);
    if (event_.has_tagged_run_metadata())
      AddPoint(event_.tagged_run_metadata().tag(), std::nullopt);
    for (const tb::Value& value : event_.summary().value()) AddValue(value);
  }

  void Skip(int64_t offset, std::string what) {
    if (index_.skipped.size() < kMaxSkipped) index_.skipped.push_back({offset, std::move(what)});
  }

  EventIndex& index() { return index_; }

 private:
  // Only for tags that have come before, and so were checked.
  bool AddPlainScalars(std::string_view payload) {
    if (!ParsePlainScalars(payload, plain_) || !std::isfinite(plain_.wall_time) ||
        !index_.first_time)
      return false;
    columns_.clear();
    for (const auto& [tag, value] : plain_.values) {
      const auto known = index_.scalars.find(tag);
      if (known == index_.scalars.end()) return false;
      columns_.push_back(&known->second.points);
    }
    for (size_t i = 0; i < columns_.size(); ++i)
      columns_[i]->Add(plain_.step, plain_.wall_time, offset_ + size_, plain_.values[i].second);
    index_.last_time = std::max(index_.last_time, plain_.wall_time);
    return true;
  }

  void NoteTime() {
    // A time that is not finite would stop TensorBoard's default loader.
    if (!std::isfinite(event_.wall_time())) event_.set_wall_time(index_.last_time);
    const double time = event_.wall_time();
    // TensorFlow rounds a header's time down to the second, to before the end of the previous file.
    if (event_.what_case() == tb::Event::kFileVersion && time == std::floor(time)) return;
    index_.last_time = std::max(index_.last_time, time);
    if (!index_.first_time) index_.first_time = time;
  }

  void AddValue(const tb::Value& value) {
    const std::string& tag = TagOf(value);
    if (tag == kHParamsExperimentTag) return;
    if (!IsSafeToShow(value)) return Skip(offset_, "a malformed value of " + Quoted(tag));
    const std::optional<double> scalar = ScalarOf(value);
    EventIndex::Series* series = AddPoint(tag, scalar);
    if (series == nullptr) return;
    if (series->metadata.empty() && value.has_metadata())
      series->metadata = value.metadata().SerializeAsString();
    if (!scalar && series->kind == v1::VALUE_KIND_OTHER) series->kind = KindOf(value);
  }

  EventIndex::Series* AddPoint(std::string_view tag, std::optional<double> scalar) {
    auto& by_tag = scalar ? index_.scalars : index_.others;
    auto found = by_tag.find(tag);
    if (found == by_tag.end()) {
      if (const Status valid = CheckTag("tag", tag); !valid.ok()) {
        Skip(offset_, fmt::format("a value ({})", Message(valid)));
        return nullptr;
      }
      found = by_tag.emplace(tag, EventIndex::Series()).first;
    }
    found->second.points.Add(event_.step(), event_.wall_time(), offset_ + size_,
                             scalar.value_or(static_cast<double>(size_)));
    return &found->second;
  }

  EventIndex index_;
  // Reused, to spare allocations.
  tb::Event event_;
  PlainScalars plain_;
  std::vector<Columns*> columns_;
  int64_t offset_ = 0;
  int64_t size_ = 0;
};

}  // namespace

EventIndex IndexEvents(std::string_view bytes, int64_t offset) {
  Indexer indexer;
  for (RecordScanner scanner(bytes);;) {
    const Record record = scanner.Next();
    const auto size = static_cast<int64_t>(record.size);
    if (record.state == Record::State::kIncomplete) {
      indexer.index().parsed = offset;
      indexer.index().parse_again_at = offset + size;
      return std::move(indexer.index());
    }
    if (record.state == Record::State::kWhole) {
      indexer.AddRecord(record, offset);
    } else {
      indexer.Skip(offset, fmt::format("{} damaged bytes", size));
    }
    offset += size;
  }
}

EventFileStart ExamineStart(std::string_view start) {
  start = start.substr(0, kFingerprintBytes);
  EventFileStart found;
  tb::Event event;
  for (RecordScanner scanner(start); found.fingerprint.empty();) {
    const Record record = scanner.Next();
    if (record.state == Record::State::kIncomplete) {
      if (start.size() == kFingerprintBytes) found.fingerprint = Digest::Of(start).bytes();
      break;
    }
    if (record.state == Record::State::kDamaged) {
      found.damaged = true;
      continue;
    }
    const bool parsed = ParseEvent(record.payload, event);
    if (parsed && scanner.offset() == record.size) found.time = event.wall_time();
    if (!parsed || event.what_case() != tb::Event::kFileVersion) {
      found.fingerprint = Digest::Of(start.substr(0, scanner.offset())).bytes();
    }
  }
  return found;
}

}  // namespace trackd
