// When sources that are alive together write one curve at different paces, each point of a slower
// one lands in the middle of the curve, and a consumer must get the rest of the curve again. If the
// feed did that for every few points, an export would grow with the square of its points. So it
// holds a lagging source back until the repair is worth its size, or until the source ends.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "server/core/series/series_reader.h"

namespace trackd {

// A repair for the points that a source has waiting.
struct PendingRepair {
  int64_t new_points = 0;
  // Includes the new points.
  int64_t resent_points = 0;
  double waited_seconds = 0;
};

// Repairs that pass this test add up to a fixed multiple of the points, plus a fixed rate.
bool IsWorthSending(const PendingRepair& repair);

// Decides for the sources of one experiment, within one transaction.
class LaggingSources {
 public:
  // `reader` must outlive it. `now` is by the server's clock.
  LaggingSources(Transaction& tx, const SeriesReader& reader, double now)
      : tx_(tx), reader_(reader), now_(now) {}

  // Whether a consumer at `positions` should not get `waiting` yet, which is all that it lacks of
  // `source`. A source that is held back has a running writer, so more changes will follow.
  StatusOr<bool> MustWait(const db::Source& source, const Batch& waiting,
                          const SeriesReader::Positions& positions);

 private:
  StatusOr<bool> IsRunning(const db::Source& source);
  bool HasContemporary(const db::Source& source) const;

  Transaction& tx_;
  const SeriesReader& reader_;
  const double now_;
  // Loaded on first use.
  std::optional<std::set<std::string>> running_writers_;
};

}  // namespace trackd
