#include "storage/tables/metric_facts.h"

#include <bit>

namespace trackd::db {

Status PutMetricDefinition(Transaction& tx, ExperimentId experiment,
                           const v1::MetricDefinition& definition) {
  return tx.Execute(
      "INSERT INTO metric_definitions AS old VALUES (?1, ?2, ?3, ?4) ON CONFLICT (experiment, "
      "name) "
      "DO UPDATE SET x = CASE WHEN excluded.x = '' THEN old.x ELSE excluded.x END, "
      "goal = CASE WHEN excluded.goal = 0 THEN old.goal ELSE excluded.goal END",
      {experiment, definition.name(), definition.x(), definition.goal()});
}

StatusOr<std::vector<v1::MetricDefinition>> ListMetricDefinitions(Transaction& tx,
                                                                  ExperimentId experiment) {
  return tx.All("SELECT name, x, goal FROM metric_definitions WHERE experiment = ?1 ORDER BY name",
                {experiment}, [](Row& row) {
                  v1::MetricDefinition definition;
                  definition.set_name(row.Text());
                  definition.set_x(row.Text());
                  definition.set_goal(row.Get<v1::Goal>());
                  return definition;
                });
}

StatusOr<int64_t> CountMetricDefinitions(Transaction& tx, ExperimentId experiment) {
  return tx.Value("SELECT count(*) FROM metric_definitions WHERE experiment = ?1", {experiment});
}

Status PutSummaryValue(Transaction& tx, ExperimentId experiment, std::string_view name,
                       double value, bool replace) {
  return tx.Execute(
      "INSERT INTO summary_values VALUES (?1, ?2, ?3) "
      "ON CONFLICT (experiment, name) DO UPDATE SET value_bits = ?3 WHERE ?4 = 1",
      {experiment, name, std::bit_cast<int64_t>(value), replace});
}

StatusOr<std::map<std::string, double>> ListSummaryValues(Transaction& tx,
                                                          ExperimentId experiment) {
  std::map<std::string, double> values;
  RETURN_IF_ERROR(tx.Scan("SELECT name, value_bits FROM summary_values WHERE experiment = ?1",
                          {experiment}, [&](Row& row) {
                            const std::string name = row.Text();
                            values[name] = std::bit_cast<double>(row.Int());
                            return true;
                          }));
  return values;
}

}  // namespace trackd::db
