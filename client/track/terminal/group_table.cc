#include "client/track/terminal/group_table.h"

#include <cmath>
#include <numeric>

#include "client/track/query/json.h"
#include "client/track/terminal/table.h"

namespace trackd {

GroupTable::Spread::Spread(const std::vector<double>& values)
    : count(values.size()), min(std::ranges::min(values)), max(std::ranges::max(values)) {
  const auto size = static_cast<double>(count);
  mean = static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L) / size);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  if (count > 1) deviation = std::sqrt(squares / (size - 1));
}

GroupTable::GroupTable(const std::vector<v1::Experiment>& experiments,
                       const std::vector<FieldTexts>& rows, std::vector<std::string> columns)
    : columns_(std::move(columns)) {
  std::map<std::string_view, size_t> places;
  for (size_t i = 0; i < experiments.size(); ++i) {
    const auto [place, is_new] = places.try_emplace(experiments[i].group_label(), groups_.size());
    Group& group =
        is_new ? groups_.emplace_back(Group{experiments[i].group_label()}) : groups_[place->second];
    ++group.count;
    for (const std::string& column : columns_) {
      const auto field = rows[i].find(column);
      const double value = field == rows[i].end() ? NAN : field->second.number.value_or(NAN);
      if (std::isfinite(value)) group.values[column].push_back(value);
    }
  }
}

void GroupTable::Print() const {
  std::vector<std::string> header = {"GROUP", "COUNT"};
  std::ranges::transform(columns_, std::back_inserter(header), TitleOf);
  Rows rows;
  for (const Group& group : groups_) {
    std::vector<Cell>& row =
        rows.emplace_back(std::vector<Cell>{group.label, std::to_string(group.count)});
    for (const std::string& column : columns_) {
      std::string& text = row.emplace_back().text;
      if (!group.values.contains(column)) continue;
      const Spread spread(group.values.at(column));
      text = fmt::format("{:.4g}", spread.mean);
      if (spread.deviation) text += fmt::format(" ± {:.2g}", *spread.deviation);
      if (spread.count < group.count) text += fmt::format(" (n={})", spread.count);
    }
  }
  PrintTable(header, std::move(rows));
}

Param GroupTable::Json() const {
  return JsonList(groups_, [](const Group& group) {
    JsonFields metrics;
    for (const auto& [column, values] : group.values) {
      const Spread spread(values);
      metrics[TitleOf(column)] =
          Param::Object({{"mean", spread.mean},
                         {"std", spread.deviation ? Param(*spread.deviation) : Param()},
                         {"min", spread.min},
                         {"max", spread.max},
                         {"count", spread.count}});
    }
    return JsonFields{
        {"label", group.label}, {"count", group.count}, {"metrics", Param::Object(metrics)}};
  });
}

std::string GroupTable::Csv() const {
  std::string csv = "group,metric,count,mean,std,min,max\n";
  for (const Group& group : groups_) {
    for (const auto& [column, values] : group.values) {
      const Spread spread(values);
      csv += fmt::format("{},{},{},{},{},{},{}\n", CsvText(group.label), CsvText(TitleOf(column)),
                         spread.count, ExactText(spread.mean),
                         spread.deviation ? ExactText(*spread.deviation) : "",
                         ExactText(spread.min), ExactText(spread.max));
    }
  }
  return csv;
}

}  // namespace trackd
