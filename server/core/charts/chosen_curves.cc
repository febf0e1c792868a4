#include "server/core/charts/chosen_curves.h"

#include <set>

#include "base/id.h"
#include "base/metric_name.h"
#include "base/suggest.h"
#include "base/text.h"
#include "server/core/experiments/experiments.h"
#include "server/core/search/filter_match.h"
#include "server/core/search/groups.h"
#include "server/core/series/definitions.h"
#include "storage/tables/metric_facts.h"

namespace trackd {
namespace {

// An experiment that has the tag.
struct Candidate {
  db::Experiment experiment;
  std::shared_ptr<const SeriesReader> reader;
  std::vector<ShownCurve> curves;
};

class CurveChooser {
 public:
  CurveChooser(Transaction& tx, const v1::ReadChartsRequest& request, const std::string& tag,
               size_t most_curves, Notices::List& notices)
      : tx_(tx), request_(request), tag_(tag), most_curves_(most_curves), notices_(notices) {}

  StatusOr<ChosenCurves> Run(double now) {
    RETURN_IF_ERROR(request_.experiment_ids().empty() ? AddMatching(now) : AddNamed());
    ASSIGN_OR_RETURN(chosen_.x, request_.x().empty() ? DeclaredAxis() : request_.x());
    RETURN_IF_ERROR(FormLines());
    return std::move(chosen_);
  }

 private:
  std::optional<int32_t> rank() const {
    return request_.has_rank() ? std::optional(request_.rank()) : std::nullopt;
  }

  // Returns whether the experiment has the tag.
  StatusOr<bool> Add(db::Experiment experiment) {
    ASSIGN_OR_RETURN(SeriesReader opened, SeriesReader::Open(tx_, experiment.id));
    auto reader = std::make_shared<const SeriesReader>(std::move(opened));
    const auto mode =
        request_.has_mode() ? std::optional<std::string_view>(request_.mode()) : std::nullopt;
    ASSIGN_OR_RETURN(std::vector<ShownCurve> curves,
                     ShownCurve::Find(tx_, *reader, experiment.id, tag_, mode, rank()));
    if (curves.empty()) return false;
    curve_count_ += curves.size();
    if (curve_count_ > most_curves_) {
      return Invalid(
          "more than {} curves match, which is the most for this number of buckets and tags; "
          "choose fewer experiments or buckets",
          most_curves_);
    }
    candidates_.push_back({std::move(experiment), std::move(reader), std::move(curves)});
    return true;
  }

  Status AddNamed() {
    std::set<std::string_view> seen;
    for (const std::string& id : request_.experiment_ids()) {
      if (!seen.insert(id).second) continue;
      ASSIGN_OR_RETURN(const db::Experiment experiment, db::GetExperiment(tx_, id));
      if (!request_.project().empty() && experiment.info.project() != request_.project())
        return NotFound("there is no experiment with the id {}", Quoted(id));
      RETURN_IF_ERROR(CheckIsLive(experiment));
      ASSIGN_OR_RETURN(const bool has_tag, Add(experiment));
      if (has_tag) continue;
      ASSIGN_OR_RETURN(const std::string question, Suggest(experiment.id, tag_));
      notices_.Add()->set_text(fmt::format("{} has no series {}{}{}",
                                           Quoted(experiment.info.name()), Quoted(tag_),
                                           request_.has_mode()   ? " in that mode"
                                           : request_.has_rank() ? " of that rank"
                                                                 : "",
                                           question));
    }
    return OkStatus();
  }

  Status AddMatching(double now) {
    ASSIGN_OR_RETURN(const Filter filter,
                     ParseFilters({request_.filters().begin(), request_.filters().end()}, now));
    Fields fields(tx_);
    const Predicate matches = ToPredicate(filter, fields);
    RETURN_IF_ERROR(
        db::ScanExperiments(tx_, {request_.project()}, [&](ExperimentId id) -> StatusOr<bool> {
          ASSIGN_OR_RETURN(const bool is_wanted, matches(id));
          if (!is_wanted) return true;
          ASSIGN_OR_RETURN(db::Experiment experiment, db::GetExperiment(tx_, id));
          RETURN_IF_ERROR(Add(std::move(experiment)).status());
          chosen_.more = request_.max_experiments() > 0 &&
                         std::ssize(candidates_) > request_.max_experiments();
          return !chosen_.more;
        }));
    if (chosen_.more) candidates_.pop_back();
    if (!candidates_.empty()) return OkStatus();
    ASSIGN_OR_RETURN(const std::vector<std::string> remarks,
                     fields.DescribeUnknown(request_.project()));
    for (const std::string& remark : remarks) notices_.Add()->set_text(remark);
    return OkStatus();
  }

  StatusOr<std::string> Suggest(ExperimentId experiment, const std::string& typed) {
    // Each answer reads all of an experiment's series.
    constexpr int kMostSuggestions = 10;
    if (notices_.size() >= kMostSuggestions) return "";
    ASSIGN_OR_RETURN(const auto all, db::ListLowestRankSeries(tx_, experiment, std::nullopt));
    Suggester suggester(typed);
    for (const db::Series& series : all) {
      if (series.name.tag != typed) suggester.Consider(series.name.tag);
    }
    return suggester.Question();
  }

  StatusOr<std::string> DeclaredAxis() {
    std::set<std::string> declared;
    for (const Candidate& candidate : candidates_) {
      ASSIGN_OR_RETURN(const auto definitions,
                       db::ListMetricDefinitions(tx_, candidate.experiment.id));
      for (const ShownCurve& curve : candidate.curves) {
        // With a pattern such as "*", the x tag would be plotted against itself.
        const std::string x = DefinitionOf(definitions, curve.name().mode, curve.name().tag).x();
        declared.insert(NamesMetric(x, curve.name().mode, curve.name().tag) ? "" : x);
      }
    }
    return declared.size() == 1 && !declared.begin()->empty() ? *declared.begin() : "step";
  }

  Status FormLines() {
    ASSIGN_OR_RETURN(Grouper grouper, Grouper::Create(tx_, request_.group_by()));
    std::map<std::string_view, int> namesakes;
    for (const Candidate& candidate : candidates_) ++namesakes[candidate.experiment.info.name()];
    for (Candidate& candidate : candidates_) {
      const v1::Experiment& info = candidate.experiment.info;
      std::string label =
          namesakes[info.name()] > 1 ? info.name() + " " + ShortId(info.id()) : info.name();
      if (grouper.has_fields()) {
        ASSIGN_OR_RETURN(label, grouper.LabelOf(candidate.experiment.id));
      }
      for (ShownCurve& curve : candidate.curves)
        RETURN_IF_ERROR(AddToLine(candidate, std::move(curve), label,
                                  grouper.has_fields() ? label : info.id()));
    }
    RETURN_IF_ERROR(grouper.CheckFieldsExist(request_.project()));
    RETURN_IF_ERROR(ReportMissingAxis());

    const bool has_modes = std::ranges::any_of(chosen_.lines, [&](const ChosenLine& line) {
      return line.mode != chosen_.lines.front().mode;
    });
    for (ChosenLine& line : chosen_.lines) {
      if (has_modes && !line.mode.empty()) line.label += " (" + line.mode + ")";
    }
    return OkStatus();
  }

  // Curves with the same `owner`, mode and tag share a line.
  Status AddToLine(const Candidate& candidate, ShownCurve shown, const std::string& label,
                   const std::string& owner) {
    const db::SeriesName name = shown.name();
    ASSIGN_OR_RETURN(std::optional<PlottedCurve> plotted,
                     PlottedCurve::Open(tx_, *candidate.reader, std::move(shown),
                                        Axis::Named(chosen_.x), rank()));
    if (!plotted) {
      without_axis_.insert(&candidate);
      return OkStatus();
    }
    ASSIGN_OR_RETURN(TiledCurve curve,
                     TiledCurve::Open(tx_, *candidate.reader, *std::move(plotted)));
    const auto [place, is_new] =
        places_.try_emplace({owner, name.mode, name.tag}, chosen_.lines.size());
    if (is_new) chosen_.lines.push_back({label, name.mode});
    chosen_.lines[place->second].members.push_back(
        {candidate.reader, std::move(curve), candidate.experiment.info.id()});
    return OkStatus();
  }

  Status ReportMissingAxis() {
    if (without_axis_.empty()) return OkStatus();
    const db::Experiment& first = (*without_axis_.begin())->experiment;
    if (chosen_.lines.empty()) {
      ASSIGN_OR_RETURN(const std::string question, Suggest(first.id, chosen_.x));
      return Invalid("none of the experiments has the tag {} for the x axis{}", Quoted(chosen_.x),
                     question.empty() ? "; give step, time, elapsed or a tag that they have logged"
                                      : question);
    }
    notices_.Add()->set_text(fmt::format(
        "left out for lack of the tag {} for the x axis: {}{}", Quoted(chosen_.x),
        Quoted(first.info.name()),
        without_axis_.size() > 1 ? fmt::format(" and {} more", without_axis_.size() - 1) : ""));
    return OkStatus();
  }

  Transaction& tx_;
  const v1::ReadChartsRequest& request_;
  const std::string& tag_;
  const size_t most_curves_;
  Notices::List& notices_;
  std::vector<Candidate> candidates_;
  size_t curve_count_ = 0;
  std::set<const Candidate*> without_axis_;
  // Indices of the lines.
  std::map<std::array<std::string, 3>, size_t> places_;
  ChosenCurves chosen_;
};

}  // namespace

StatusOr<ChosenCurves> ChooseCurves(Transaction& tx, const v1::ReadChartsRequest& request,
                                    const std::string& tag, size_t most_curves, double now,
                                    Notices::List& notices) {
  return CurveChooser(tx, request, tag, most_curves, notices).Run(now);
}

}  // namespace trackd
