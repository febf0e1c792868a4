// Logs every kind of value through the C++ API, and prints what it reads back.

#include <array>
#include <iostream>

#include "trackd/trackd.h"

namespace {

trackd::Table Answers() {
  const trackd::ImageFile image = trackd::ImageFile::FromPixels({std::array{0.0, 1.0}, {1, 2}});
  return {.columns = {"prompt", "score", "extra"},
          .rows = {{"a", 1, true}, {"b", 0.5, std::monostate()}, {"", -2, image}}};
}

void Log() {
  trackd::Experiment experiment = trackd::Init({.name = "a"});
  const std::vector<float> numbers = {0, 0.25, 0.5, 0.5, 0.75, 1};
  const trackd::LogOptions at{.step = 7, .mode = "eval"};
  experiment.LogHistogram("histogram", numbers, at, 2);
  experiment.LogImage("image", {numbers, {2, 3}}, at, {.caption = "grey"});
  experiment.LogVideo("video", "GIF89a", at, "short");
  experiment.LogTable("table", Answers(), at);
  experiment.LogTable("ragged", {.columns = {"a", "b"}, .rows = {{1}}}, at);
  experiment.LogText("text", "**hello**", at);
  experiment.LogText("text", "again", at);
  experiment.LogAudio("audio", numbers, 8000, at);
  experiment.LogEmbedding("embedding", {numbers, {3, 2}}, at,
                          {.labels = {"x", "y", "z"}, .images = {numbers, {3, 1, 2}}});
  experiment.LogPrCurve("pr", std::array{false, false, true, false, true, true}, numbers, at);
  experiment.LogArray("array", {std::array<int16_t, 4>{1, -2, 3, -4}, {2, 1, 2}}, at);
  experiment.LogArray("wrong", {numbers, {2, 2}}, at);
  experiment.Finish();
}

void Read() {
  const trackd::StoredExperiment stored = trackd::Connect().Experiment("a");
  for (const trackd::ValueSeries& series : stored.ListValues()) {
    const trackd::StoredValue value = stored.Values(series.tag, {.mode = series.mode}).at(0);
    std::cout << value.kind << " at " << value.step << ":";
    for (const int64_t size : value.shape) std::cout << " " << size;
    for (const int16_t element : value.Elements<int16_t>()) std::cout << " =" << element;
    for (const std::string& file : value.files) std::cout << " " << file.substr(1, 3);
    for (const std::string& text : value.texts) std::cout << " " << text;
    for (const std::string& caption : value.captions) std::cout << " '" << caption << "'";
    if (value.kind == "video") std::cout << " " << trackd::VideoFormat(value.files.at(0));
    if (value.table == Answers()) std::cout << " as it was logged";
    std::cout << "\n";
  }
}

}  // namespace

int main() try {
  Log();
  Read();
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
