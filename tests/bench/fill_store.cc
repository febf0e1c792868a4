// Fills a server with finished experiments through its API, faster than training processes could.
//
//   fill_store ADDRESS EXPERIMENTS PARAMS METRICS POINTS ATTEMPTS
//
// Each attempt logs all the steps anew.
// Params p0, p1, ... are in turn a whole number below 1,000, a float below 1, and one of ten words.
// Metrics m0, m1, ... are float32 noise below 1.
#include <atomic>
#include <random>
#include <thread>

#include "base/id.h"
#include "base/text.h"
#include "client/track/remote/remote.h"

namespace trackd {
namespace {

constexpr int kThreads = 16;
constexpr int64_t kPointsPerRequest = 200'000;

struct Shape {
  int64_t params;
  int64_t metrics;
  int64_t points;
  int64_t attempts;
};

std::string ParamValue(int64_t index, std::mt19937_64& random) {
  if (index % 3 == 0) return std::to_string(random() % 1000);
  if (index % 3 == 1) return fmt::format("{}", std::uniform_real_distribution()(random));
  return fmt::format("\"choice-{}\"", random() % 10);
}

Status AddPoints(Remote& remote, const std::string& writer, const Shape& shape,
                 std::mt19937_64& random) {
  const int64_t steps_per_request = std::max<int64_t>(kPointsPerRequest / shape.metrics, 1);
  for (int64_t begin = 0; begin < shape.points; begin += steps_per_request) {
    v1::AppendPointsRequest request;
    request.set_writer_id(writer);
    request.set_begin(begin);
    request.set_end(std::min(begin + steps_per_request, shape.points));
    for (int64_t metric = 0; metric < shape.metrics; ++metric) {
      v1::SeriesPoints& series = *request.add_series();
      series.set_tag(fmt::format("m{}", metric));
      series.set_same_axis(metric > 0);
      for (int64_t step = begin; step < request.end(); ++step) {
        series.mutable_points()->add_values(std::uniform_real_distribution<float>()(random));
        if (series.same_axis()) continue;
        series.add_positions(step + 1);
        series.mutable_points()->add_steps(step);
        series.mutable_points()->add_wall_times(1e9 + static_cast<double>(step));
      }
    }
    RETURN_IF_ERROR(remote.AppendPoints(request).status());
  }
  return OkStatus();
}

Status AddExperiment(Remote& remote, int64_t number, const Shape& shape) {
  std::mt19937_64 random(number);
  v1::OpenWriterRequest open;
  open.mutable_experiment()->set_id(RandomId());
  open.mutable_experiment()->set_project("p");
  open.mutable_experiment()->set_name(fmt::format("run-{}", number));
  for (int64_t index = 0; index < shape.params; ++index)
    (*open.mutable_experiment()->mutable_params())[fmt::format("p{}", index)] =
        ParamValue(index, random);
  for (int64_t attempt = 0; attempt < shape.attempts; ++attempt) {
    open.mutable_writer()->set_id(RandomId());
    RETURN_IF_ERROR(remote.OpenWriter(open).status());
    RETURN_IF_ERROR(AddPoints(remote, open.writer().id(), shape, random));
    v1::EndWriterRequest end;
    end.set_writer_id(open.writer().id());
    end.mutable_ending()->set_status(v1::STATUS_FINISHED);
    RETURN_IF_ERROR(remote.EndWriter(end).status());
  }
  return OkStatus();
}

bool Fill(const std::vector<std::string>& arguments) {
  const auto count = [&](size_t index) {
    return ParseNumber<int64_t>(arguments.at(index)).value();
  };
  const Shape shape{count(2), count(3), count(4), count(5)};
  Remote remote({.address = arguments.at(0)});
  std::atomic<int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int64_t number = 0; !failed && (number = next++) < count(1);) {
        const Status status = AddExperiment(remote, number, shape);
        if (!status.ok() && !failed.exchange(true)) fmt::print(stderr, "{}\n", Message(status));
      }
    });
  }
  threads.clear();
  return !failed;
}

}  // namespace
}  // namespace trackd

int main(int argc, char** argv) try {
  return trackd::Fill({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
