#include "client/cli/connect.h"
#include "client/cli/present.h"
#include "client/cli/terminal.h"
#include "storage/base/id.h"
#include "storage/base/text.h"

namespace trackd {
namespace {

using Description = v1::DescribeExperimentResponse;
using Rows = std::vector<std::vector<std::string>>;

std::map<std::string, double> MetricsOf(const v1::Checkpoint& checkpoint) {
  return {checkpoint.metrics().begin(), checkpoint.metrics().end()};
}

JsonFields Fields(const v1::Writer& writer) {
  return {{"id", writer.id()},
          {"forked_from", writer.parent_id().empty() ? Param() : writer.parent_id()},
          {"rank", writer.rank()},
          {"attempt", writer.attempt()},
          {"host", writer.host()},
          {"pid", writer.pid()},
          {"user", writer.user()},
          {"command", writer.command()},
          {"started_at", writer.started_at() + writer.clock_offset()},
          {"alive_until", writer.alive_until() + writer.clock_offset()},
          {"status", StatusName(writer.status())},
          {"reason", writer.reason()}};
}

JsonFields Fields(const v1::SeriesSummary& series) {
  const bool reduced = series.reduction() != v1::REDUCTION_NONE;
  return {{"tag", series.tag()},
          {"mode", series.mode()},
          {"rank", reduced ? Param() : series.rank()},
          {"reduce", reduced ? ReductionName(series.reduction()) : Param()},
          {"count", series.count()},
          {"last_step", series.last_step()},
          {"last", series.last()},
          {"min", series.min()},
          {"max", series.max()}};
}

JsonFields Fields(const v1::Checkpoint& checkpoint) {
  const std::map<std::string, double> metrics = MetricsOf(checkpoint);
  const Param primary = Param::Object({{"name", checkpoint.primary_metric()},
                                       {"goal", checkpoint.maximize() ? "maximize" : "minimize"}});
  return {{"id", checkpoint.id()},
          {"step", checkpoint.step()},
          {"rank", checkpoint.rank()},
          {"created_at", checkpoint.created_at()},
          {"files", checkpoint.file_count()},
          {"size", checkpoint.size()},
          {"metrics", Param::Object({metrics.begin(), metrics.end()})},
          {"primary_metric", checkpoint.primary_metric().empty() ? Param() : primary}};
}

JsonFields Fields(const v1::Notice& notice) {
  return {{"text", notice.text()}, {"loss", notice.loss()}};
}

template <typename Message>
Param JsonList(const google::protobuf::RepeatedPtrField<Message>& messages) {
  std::vector<Param> list;
  for (const Message& message : messages) list.push_back(Param::Object(Fields(message)));
  return Param::List(list);
}

void PrintSection(std::string_view title, std::vector<std::string> header, Rows rows) {
  if (rows.empty()) return;
  if (!header.empty()) rows.insert(rows.begin(), std::move(header));
  fmt::print("\n{}\n", title);
  PrintTable(rows, "  ");
}

void PrintWriters(const Description& description) {
  Rows rows;
  for (const v1::Writer& writer : description.writers()) {
    rows.push_back(
        {std::to_string(writer.rank()),
         std::to_string(writer.attempt()) + (writer.parent_id().empty() ? "" : " (forked)"),
         writer.host(), DateText(writer.started_at() + writer.clock_offset()),
         StatusName(writer.status()) + (writer.reason().empty() ? "" : ": " + writer.reason())});
  }
  PrintSection("Writers", {"RANK", "ATTEMPT", "HOST", "STARTED", "STATUS"}, rows);
}

void PrintSeries(const Description& description) {
  Rows rows;
  for (const v1::SeriesSummary& series : description.series()) {
    const bool reduced = series.reduction() != v1::REDUCTION_NONE;
    rows.push_back({series.tag(), series.mode(),
                    reduced ? ReductionName(series.reduction()) : std::to_string(series.rank()),
                    std::to_string(series.count()), std::to_string(series.last_step()),
                    NumberText(series.last()), NumberText(series.min()), NumberText(series.max())});
  }
  PrintSection("Scalars", {"TAG", "MODE", "RANK", "POINTS", "STEP", "LAST", "MIN", "MAX"}, rows);
}

void PrintCheckpoints(const Description& description) {
  Rows rows;
  for (const v1::Checkpoint& checkpoint : description.checkpoints()) {
    std::string metrics;
    for (const auto& [name, value] : MetricsOf(checkpoint))
      metrics += name + "=" + NumberText(value) + " ";
    rows.push_back({ShortId(checkpoint.id()), std::to_string(checkpoint.step()),
                    std::to_string(checkpoint.rank()), std::to_string(checkpoint.file_count()),
                    HumanSize(checkpoint.size()), metrics});
  }
  PrintSection("Checkpoints", {"ID", "STEP", "RANK", "FILES", "SIZE", "METRICS"}, rows);
}

void PrintText(const Description& description, const Path& export_path) {
  const v1::Experiment& experiment = description.experiment();
  Rows facts = {{"Name", experiment.name()},
                {"Id", experiment.id()},
                {"Project", experiment.project()},
                {"Status", StatusName(experiment.status())},
                {"Created", DateText(experiment.created_at())},
                {"Export", export_path / experiment.folder()}};
  if (!experiment.key().empty()) facts.insert(facts.begin() + 2, {"Key", experiment.key()});
  if (!description.writers().empty())
    facts.push_back({"Command", description.writers(0).command()});
  PrintTable(facts);

  Rows params;
  for (const auto& [name, value] : ParamsOf(experiment)) params.push_back({name, value.json()});
  PrintSection("Params", {}, params);
  PrintWriters(description);
  PrintSeries(description);
  PrintCheckpoints(description);
  if (!description.notices().empty()) fmt::print("\nNotices\n");
  for (const v1::Notice& notice : description.notices()) PrintLine("  " + notice.text());
}

}  // namespace

Status ShowCommand(const CommonOptions& common, const std::string& experiment) {
  ASSIGN_OR_RETURN(const auto remote, Connect(common));
  ASSIGN_OR_RETURN(const v1::Experiment found, FindExperiment(*remote, common, experiment));
  ASSIGN_OR_RETURN(const Description description, Describe(*remote, found));
  if (!common.json) {
    ASSIGN_OR_RETURN(const v1::HelloResponse hello, remote->Hello());
    PrintText(description, hello.export_path());
    return OkStatus();
  }
  JsonFields fields = ExperimentFields(description.experiment());
  fields["writers"] = JsonList(description.writers());
  fields["series"] = JsonList(description.series());
  fields["checkpoints"] = JsonList(description.checkpoints());
  fields["notices"] = JsonList(description.notices());
  PrintJson(Param::Object(fields));
  return OkStatus();
}

}  // namespace trackd
