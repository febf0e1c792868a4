#include "storage/export/selection.h"

#include <algorithm>
#include <functional>

#include "base/id.h"
#include "base/names.h"

namespace trackd {

StatusOr<v1::ListExperimentsResponse> ListSelected(Feed& feed, const Selection& selection,
                                                   int64_t changed_after) {
  v1::ListExperimentsRequest request;
  request.set_project(selection.project);
  for (const std::string& filter : selection.filters) request.add_filters(filter);
  request.set_changed_after(changed_after);
  ASSIGN_OR_RETURN(v1::ListExperimentsResponse listed, ListAllExperiments(feed, request));

  auto& experiments = *listed.mutable_experiments();
  // Both become paths, and may come from another machine.
  for (const v1::Experiment& experiment : experiments) {
    if (!IsId(experiment.id())) return Damaged("the server lists an experiment without a valid id");
    RETURN_IF_ERROR(CheckRelativePath("the folder", experiment.export_folder()));
  }
  if (!selection.recent || changed_after > 0 ||
      *selection.recent >= static_cast<size_t>(experiments.size())) {
    return listed;
  }
  std::ranges::sort(experiments, std::greater(), &v1::Experiment::revision);
  const auto has_ended = [](const v1::Experiment& experiment) {
    return experiment.status() != v1::STATUS_RUNNING;
  };
  experiments.erase(std::remove_if(experiments.begin() + static_cast<int>(*selection.recent),
                                   experiments.end(), has_ended),
                    experiments.end());
  return listed;
}

}  // namespace trackd
