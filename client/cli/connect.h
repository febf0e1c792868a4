// From a command's options to a server and an experiment on it.
#pragma once

#include <memory>

#include "client/cli/commands.h"
#include "client/remote/remote.h"

namespace trackd {

StatusOr<std::unique_ptr<Remote>> Connect(const CommonOptions& common);

// The project to look in; empty for all.
std::string ProjectToSearch(const CommonOptions& common);

// By key, name or id prefix. Says so if it takes the newest of several.
StatusOr<v1::Experiment> FindExperiment(Remote& remote, const CommonOptions& common,
                                        const std::string& reference);

StatusOr<v1::DescribeExperimentResponse> Describe(Remote& remote, const v1::Experiment& experiment);

}  // namespace trackd
