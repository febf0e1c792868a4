// Which experiment a new writer belongs to.
#pragma once

#include <optional>

#include "storage/database/database.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// Finds or creates the experiment, as OpenWriterRequest describes. The server decides this because
// only it sees all starts of a job. Step ids may change after a requeue, ports are reused, and one
// job may run several trainings under one name. `started_at` is the writer's start, by the server's
// clock.
StatusOr<ExperimentId> ChooseExperiment(Transaction& tx, const v1::OpenWriterRequest& request,
                                        double started_at);

// Facts about an experiment whose writers gave the same id as a new writer does.
struct EarlierUse {
  bool finished = false;
  // The experiment is not running and ended long before the new writer started, or it began long
  // after the new writer started.
  bool at_another_time = false;
  bool has_other_world_size = false;
  // The experiment's last writer with the same rank as the new one.
  struct SameRank {
    v1::Status status = v1::STATUS_RUNNING;
    bool same_command = true;
  };
  std::optional<SameRank> same_rank;
};

// Whether a new writer joins that experiment. Applies only if its launcher has not joined one yet.
bool Joins(v1::IdReuse reuse, const EarlierUse& earlier);

}  // namespace trackd
