#pragma once

#include <map>
#include <optional>

#include "server/core/content/log_content.h"
#include "server/core/series/series_reader.h"
#include "trackd/tb/event.pb.h"
#include "trackd/v1/feed.pb.h"

namespace trackd {

// Turns points into edits, fetching the events of series that are not scalar from their files.
// Used within one transaction.
class EditBuilder {
 public:
  EditBuilder(Transaction& tx, PackStore& packs, const SeriesReader& reader)
      : tx_(tx), packs_(packs), reader_(reader) {}

  // `curve.sources` is needed only if the series is not scalar.
  StatusOr<v1::SeriesEdit> Build(const db::Series& series, std::optional<int64_t> cut,
                                 const Curve& curve);

  // Returns the event for point `index` of a non-scalar curve, as its file has it. The event may
  // hold values of other series too, and lives as long as this builder.
  StatusOr<const tb::Event*> EventOf(const Curve& curve, size_t index);

 private:
  StatusOr<const tb::Event*> EventAt(SourceId source, int64_t end, int64_t size);

  Transaction& tx_;
  PackStore& packs_;
  const SeriesReader& reader_;
  std::map<SourceId, LogReader> files_;
  // By source and position. One event may hold values of hundreds of series.
  std::map<std::pair<SourceId, int64_t>, tb::Event> events_;
};

}  // namespace trackd
