// Reading an experiment's scalars.
#pragma once

#include "server/core/store/store.h"
#include "storage/formats/columns.h"
#include "storage/tables/experiments.h"
#include "storage/tables/series.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// Returns a NotFound error that lists the series which the experiment does have, since the usual
// mistake is a missing mode or rank.
Status NoSuchSeries(Transaction& tx, const db::Experiment& experiment,
                    const db::SeriesName& wanted);

struct Scalars {
  Columns points;
  bool downsampled = false;
};

StatusOr<Scalars> ReadScalars(Store& store, const v1::ReadScalarsRequest& request);
StatusOr<v1::ReadWriterPointsResponse> ReadWriterPoints(Store& store,
                                                        const v1::ReadWriterPointsRequest& request);

}  // namespace trackd
