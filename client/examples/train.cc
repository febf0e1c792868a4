// Fits a line to noisy points by gradient descent, and tracks the training.
#include <trackd/trackd.h>

#include <fstream>
#include <iostream>
#include <random>

int main() try {
  constexpr double kRate = 0.05;
  constexpr int kSteps = 200;
  trackd::Experiment experiment =
      trackd::Init({.name = "line", .params = {{"lr", kRate}, {"steps", kSteps}}});

  std::mt19937 random(std::random_device{}());
  std::normal_distribution<double> normal;
  double slope = 0;
  double offset = 0;
  for (int step = 0; step < kSteps; ++step) {
    const double x = normal(random);
    const double y = 3 * x + 1 + 0.1 * normal(random);
    const double error = slope * x + offset - y;
    slope -= kRate * error * x;
    offset -= kRate * error;
    experiment.Log({{"loss", error * error}, {"slope", slope}}, {.step = step, .mode = "train"});
  }

  std::ofstream("line.txt") << slope << " " << offset << "\n";
  experiment.Checkpoint("line.txt", {.metrics = {{"slope", slope}}});
  std::cout << "y = " << slope << " x + " << offset << "\n";
  return 0;  // The experiment ends here, and waits until the server has everything.
} catch (const trackd::SetupError& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
