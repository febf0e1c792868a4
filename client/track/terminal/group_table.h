// Experiments as groups, with the mean and the spread of their metrics.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/track/terminal/experiment_columns.h"
#include "trackd/param.h"

namespace trackd {

class GroupTable {
 public:
  // `rows` are those of the experiments, which must have their group labels. Values that are not
  // finite are left out.
  GroupTable(const std::vector<v1::Experiment>& experiments, const std::vector<FieldTexts>& rows,
             std::vector<std::string> columns);

  void Print() const;
  Param Json() const;
  std::string Csv() const;

 private:
  struct Spread {
    explicit Spread(const std::vector<double>& values);

    size_t count;
    double mean = 0;
    // None for a single value.
    std::optional<double> deviation;
    double min;
    double max;
  };

  struct Group {
    std::string label;
    size_t count = 0;
    // By column. None is empty.
    std::map<std::string, std::vector<double>> values;
  };

  const std::vector<std::string> columns_;
  std::vector<Group> groups_;
};

}  // namespace trackd
