#include "client/cli/connect.h"

#include "client/cli/terminal.h"
#include "storage/base/id.h"
#include "storage/base/text.h"

namespace trackd {

StatusOr<std::unique_ptr<Remote>> Connect(const CommonOptions& common) {
  ASSIGN_OR_RETURN(Destination destination, ChooseDestination(common.server));
  return std::make_unique<Remote>(std::move(destination));
}

std::string ProjectToSearch(const CommonOptions& common) {
  return ToUtf8(common.project.empty() ? GetEnv("TRACKD_PROJECT").value_or("") : common.project);
}

StatusOr<v1::Experiment> FindExperiment(Remote& remote, const CommonOptions& common,
                                        const std::string& reference) {
  v1::FindExperimentRequest request;
  request.set_project(ProjectToSearch(common));
  request.set_reference(ToUtf8(reference));
  ASSIGN_OR_RETURN(const v1::FindExperimentResponse found, remote.FindExperiment(request));
  if (found.matches() > 1) {
    Note(fmt::format("{} experiments are called {}; this is the newest, {}", found.matches(),
                     Quoted(reference), ShortId(found.experiment().id())));
  }
  return found.experiment();
}

StatusOr<v1::DescribeExperimentResponse> Describe(Remote& remote,
                                                  const v1::Experiment& experiment) {
  v1::DescribeExperimentRequest request;
  request.set_experiment_id(experiment.id());
  return remote.DescribeExperiment(request);
}

}  // namespace trackd
