#pragma once

#include "storage/tables/checkpoints.h"

namespace trackd {

// Makes `fork` show the curves of the checkpoint's experiment, as they are now, up to the
// checkpoint's step. The fork gets an inherited source for each of the parent's, which refers to
// the parent's points up to its present position. No point is copied.
Status InheritCurves(Transaction& tx, ExperimentId fork, const db::Checkpoint& checkpoint);

}  // namespace trackd
