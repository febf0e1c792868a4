#pragma once

#include <map>
#include <span>
#include <vector>

#include "storage/formats/series/attempts.h"
#include "storage/tables/sources.h"

namespace trackd {

// Orders sources by the server's clock. A forked child takes its parent's lifetime.
AttemptOrder OrderSources(std::span<const db::Source> sources);

// An experiment's writers, and what follows from their order.
class Roster {
 public:
  static StatusOr<Roster> Load(Transaction& tx, ExperimentId experiment);

  // Oldest first.
  const std::vector<db::Writer>& writers() const { return writers_; }

  // 1 unless the writer's rank was restarted before it.
  int32_t AttemptOf(const db::Writer& writer) const;

  // Whether the writer's rank has been restarted since.
  bool WasRestarted(const db::Writer& writer) const;

  // The writer that speaks for each rank, by rank: a running one, else the last one alive of the
  // newest attempt. Leaves out forked children, and ranks that a restart has dropped.
  std::map<int32_t, const db::Writer*> Leaders() const;

  // The writer whose source this is, which must be one of them.
  const db::Writer& WriterOf(SourceId source) const { return writers_[order_.PlaceOf(source)]; }

  // Something that a writer did, and when by its host's clock.
  struct Act {
    SourceId source = kNoSource;
    double time = 0;
  };
  // Whether no restart lies between the acts of two ranks.
  bool AreOfOneAttempt(Act a, Act b) const;

  // How many ranks the newest writer says there are; 0 if unknown.
  int32_t WorldSize() const;

  v1::Status ExperimentStatus() const;

 private:
  explicit Roster(std::vector<db::Writer> writers);

  const db::Writer* NewestWithWorldSize() const;
  // `time` is by the server's clock.
  bool WasRestartedBy(const db::Writer& writer, double time) const;

  AttemptOrder order_;
  std::vector<db::Writer> writers_;
  // The places in writers_ of each rank's writers, forked children aside.
  std::map<int32_t, std::vector<size_t>> places_by_rank_;
  std::vector<int32_t> attempts_;  // By place.
};

// Brings the experiment's status in line with its writers'.
Status RefreshStatus(Transaction& tx, ExperimentId experiment);

}  // namespace trackd
