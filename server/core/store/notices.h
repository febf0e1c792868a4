#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "storage/tables/annotations.h"

namespace trackd {

// Records what users should know about an experiment, and adds it to a response. Each topic is
// reported only once.
class Notices {
 public:
  using List = google::protobuf::RepeatedPtrField<v1::Notice>;

  Notices(Transaction& tx, ExperimentId experiment, List& told)
      : tx_(tx), experiment_(experiment), told_(told) {}

  // For a user who is waiting for the response. Reports every notice, and records none.
  static Notices Unrecorded(Transaction& tx, List& told) { return {tx, kNoExperiment, told}; }

  Status Warn(std::string_view topic, std::string_view text) { return Add(topic, text, false); }

  // Something that was sent is not stored.
  Status Loss(std::string_view text) { return Add(text, text, true); }

 private:
  Status Add(std::string_view topic, std::string_view text, bool loss) {
    v1::Notice notice;
    notice.set_text(ToUtf8(text));
    notice.set_loss(loss);
    ASSIGN_OR_RETURN(const bool is_new, experiment_ == kNoExperiment
                                            ? StatusOr<bool>(true)
                                            : db::InsertNotice(tx_, experiment_, topic, notice));
    if (is_new) *told_.Add() = std::move(notice);
    return OkStatus();
  }

  Transaction& tx_;
  const ExperimentId experiment_;
  List& told_;
};

}  // namespace trackd
