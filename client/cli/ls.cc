#include "client/cli/connect.h"
#include "client/cli/present.h"
#include "client/cli/terminal.h"
#include "storage/base/id.h"
#include "storage/base/text.h"

namespace trackd {
namespace {

std::string ParamsText(const v1::Experiment& experiment) {
  constexpr size_t kLongest = 40;
  std::string text;
  for (const auto& [name, value] : ParamsOf(experiment)) {
    text += fmt::format("{}={}{} ", name, Utf8Prefix(value.json(), kLongest),
                        value.json().size() > kLongest ? "..." : "");
  }
  return text;
}

}  // namespace

Status ListCommand(const CommonOptions& common, const std::vector<std::string>& filters) {
  ASSIGN_OR_RETURN(const auto remote, Connect(common));
  v1::ListExperimentsRequest request;
  request.set_project(ProjectToSearch(common));
  for (const std::string& filter : filters) request.add_filters(ToUtf8(filter));
  ASSIGN_OR_RETURN(const v1::ListExperimentsResponse all, ListAllExperiments(*remote, request));

  if (common.json) {
    std::vector<Param> list;
    for (const v1::Experiment& experiment : all.experiments()) {
      list.push_back(Param::Object(ExperimentFields(experiment)));
    }
    PrintJson(Param::List(list));
    return OkStatus();
  }
  if (all.experiments().empty()) {
    Note(fmt::format("no {}experiments{} on {}", filters.empty() ? "" : "matching ",
                     request.project().empty() ? "" : " in project " + Quoted(request.project()),
                     remote->destination().Describe()));
    return OkStatus();
  }
  std::vector<std::vector<std::string>> rows = {
      {"ID", "PROJECT", "NAME", "STATUS", "CREATED", "PARAMS"}};
  for (const v1::Experiment& experiment : all.experiments()) {
    rows.push_back({ShortId(experiment.id()), experiment.project(), experiment.name(),
                    StatusName(experiment.status()), DateText(experiment.created_at()),
                    ParamsText(experiment)});
  }
  PrintTable(rows);
  return OkStatus();
}

}  // namespace trackd
