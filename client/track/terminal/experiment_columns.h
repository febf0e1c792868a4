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
  // For a metric: its mode, and its tag with the aspect.
  std::optional<std::pair<std::string, std::string>> metric;

  std::string Csv() const;
};

// By the names that filters use: "status", "params.optimizer.lr", "metrics.eval/loss" and
// "metrics.eval/loss.min".
using FieldTexts = std::map<std::string, FieldText>;

// The aspects are the metrics' ".min", ".max" and ".best".
FieldTexts FieldTextsOf(const v1::Experiment& experiment, bool with_aspects);

// Only the params, with their members taken apart, and without "params.".
FieldTexts FlatParams(const v1::Experiment& experiment);

// The names of the params, then of the metrics' last values, that any of the rows has.
std::vector<std::string> ParamAndMetricColumns(const std::vector<FieldTexts>& rows);

// The columns that a user may mean by `typed`, as in a filter. Empty if no row has any.
std::vector<std::string> FindColumns(const std::vector<FieldTexts>& rows, std::string typed);

// A header line, and a line for each row.
std::string ToCsv(const std::vector<std::string>& columns, const std::vector<FieldTexts>& rows);
// With every field but the metrics' extremes.
std::string ToCsv(const std::vector<FieldTexts>& rows);

}  // namespace trackd
