// Saves checkpoints and reads everything back through the C++ API, printing what it finds.
#include <fstream>
#include <iostream>

#include "trackd/trackd.h"

namespace {

void Train() {
  trackd::Experiment experiment = trackd::Init(
      {.key = "a", .params = {{"big", trackd::Param::FromJson("123456789012345678901234567890")}}});
  if (const auto last = experiment.Restore()) {
    std::cout << "resumed=" << last->step << "\n";
    experiment.Update({.add_labels = {"done"}});
    return;
  }
  std::cout << "fresh\n";
  for (const auto& [step, loss] : std::map<int, double>{{1, 0.9}, {2, 0.1}, {3, 0.5}}) {
    std::ofstream("m") << "step-" << step;
    experiment.Log({{"loss", loss}}, {.step = step});
    experiment.Checkpoint(
        "m", {.metrics = {{"loss", loss}}, .primary_metric = trackd::PrimaryMetric{"loss"}});
  }
}

void Read() {
  const trackd::Client client = trackd::Connect();
  const trackd::StoredExperiment found = client.Experiments({.filters = {"loss.best < 0.2"}}).at(0);
  const trackd::StoredCheckpoint best = found.Checkpoint("best");
  const std::unique_ptr<std::istream> file = best.Open(best.Files().at(0));
  std::cout << "best=" << best.step << " file=" << file->rdbuf();
  std::cout << " seek=" << static_cast<char>(file->seekg(-1, std::ios::end).get());
  std::cout << " big=" << found.params.at("big").json();
  std::cout << " points=" << found.Scalars("loss").values.size()
            << " last=" << found.metrics.at("loss").last;
  std::cout << " label=" << found.labels.at(0) << " step=" << found.step.value();
  std::ofstream("described.json") << found.DescribeAsJson();
  found.Checkpoints().front().Update({.add_aliases = {"first"}}).Checkout("back");
  std::cout << " alias=" << client.Checkpoint("@first").step;
  std::cout << " moves=" << client.AliasHistory("first").size()
            << " middle=" << client.Chart("loss").lines.at(0).mean.at(1);
  found.Remove(/*force=*/true);
  try {
    client.Experiment("a");
  } catch (const trackd::NotFoundError&) {
    std::cout << " missing\n";
  }
}

}  // namespace

int main() try {
  Train();
  Train();
  Read();
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
