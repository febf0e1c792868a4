// Experiments as the rows of a table.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trackd/v1/model.pb.h"

namespace trackd {

// One cell of such a table.
struct FieldText {
  std::string text;
  // If set, the text is this number rounded.
  std::optional<double> number;
  // A spreadsheet should take it for a number.
  bool numeric = false;
  // For a metric: its mode, and its tag with any suffix such as ".min".
  std::optional<std::pair<std::string, std::string>> metric;

  // For the last value of a metric that has a goal: ".min" or ".max".
  std::string best_aspect;

  std::string Csv() const;
};

// Keyed by the names that filters use, such as "status", "params.optimizer.lr", "metrics.eval/loss"
// and "metrics.eval/loss.min".
using FieldTexts = std::map<std::string, FieldText>;

// `with_aspects` adds the ".min", ".max" and ".best" of each metric.
FieldTexts FieldTextsOf(const v1::Experiment& experiment, bool with_aspects);

// Returns only the params, with nested objects flattened, and without the prefix "params.".
FieldTexts FlatParams(const v1::Experiment& experiment);

// Returns the column names that occur in any row: first the params, then the metrics' last values.
std::vector<std::string> ParamAndMetricColumns(const std::vector<FieldTexts>& rows);

// Whether any metric has a goal. BestColumn then needs rows with aspects.
bool HasAnyGoal(const std::vector<v1::Experiment>& experiments);
// The column that a table shows for a metric: its best value if it has a goal, or else its last.
std::string BestColumn(const std::vector<FieldTexts>& rows, const std::string& column);

// An experiment's own fields are in capitals. Params and metrics keep their names.
std::string TitleOf(const std::string& column);

// Returns the columns that `typed` could mean as a field in a filter. Empty if no row has one.
std::vector<std::string> FindColumns(const std::vector<FieldTexts>& rows, std::string typed);

// A header line, and a line for each row.
std::string ToCsv(const std::vector<std::string>& columns, const std::vector<FieldTexts>& rows);
// The same, with every field except the metrics' extremes.
std::string ToCsv(const std::vector<FieldTexts>& rows);

}  // namespace trackd
