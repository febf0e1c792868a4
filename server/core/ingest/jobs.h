// Which experiment a new writer belongs to.
#pragma once

#include <optional>

#include "storage/database/database.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// Finds or creates it, as OpenWriterRequest describes. The server decides this because only it sees
// all starts of a job: step ids need not repeat after a requeue, ports do, and one job may run
// several trainings under one name. `started_at` is the writer's, by the server's clock.
StatusOr<ExperimentId> ChooseExperiment(Transaction& tx, const v1::OpenWriterRequest& request,
                                        double started_at);

// An experiment whose writers gave the same id as a new one.
struct EarlierUse {
  bool finished = false;
  // It is not running, and the new writer starts long after its end; or long before its start.
  bool at_another_time = false;
  bool has_other_world_size = false;
  // The last writer of the new one's rank.
  struct SameRank {
    v1::Status status = v1::STATUS_RUNNING;
    bool same_command = true;
  };
  std::optional<SameRank> same_rank;
};

// For a writer whose launcher has not joined any.
bool Joins(v1::IdReuse reuse, const EarlierUse& earlier);

}  // namespace trackd
