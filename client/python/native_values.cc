#include "client/python/native_values.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "client/python/conversions.h"
#include "client/python/gil.h"
#include "client/python/table_cells.h"

namespace trackd {
namespace {

namespace nb = nanobind;

// The tag, the step, the mode and the wall time.
using Place = std::tuple<std::string, std::optional<int64_t>, std::string, std::optional<double>>;
using Range = std::optional<std::pair<double, double>>;

// Borrows the elements of a contiguous NumPy array, which the call's arguments keep alive. None is
// no array.
ArrayView View(nb::handle array) {
  ArrayView view;
  if (array.is_none()) return view;
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_SIMPLE) != 0) throw nb::python_error();
  view.bytes = {static_cast<const std::byte*>(buffer.buf), static_cast<size_t>(buffer.len)};
  PyBuffer_Release(&buffer);
  view.type = nb::cast<std::string>(array.attr("dtype").attr("name"));
  view.shape = nb::cast<std::vector<int64_t>>(array.attr("shape"));
  return view;
}

template <typename Call>
void Log(const Place& place, Call call) {
  WithoutGil([&] {
    const auto& [tag, step, mode, wall_time] = place;
    call(tag, LogOptions{.step = step, .mode = mode, .wall_time = wall_time});
    return true;
  });
}

void Histogram(Experiment& to, const Place& place, nb::handle values, int buckets) {
  Log(place, [&, view = View(values)](const auto& tag, const auto& at) {
    to.LogHistogram(tag, view, at, buckets);
  });
}

void Buckets(Experiment& to, const Place& place, nb::handle edges, nb::handle counts) {
  const std::array views = {View(edges), View(counts)};
  Log(place, [&](const auto& tag, const auto& at) { to.LogBuckets(tag, views[0], views[1], at); });
}

void Image(Experiment& to, const Place& place, nb::handle pixels, const std::string& layout,
           Range range, const std::string& caption) {
  Log(place, [&, view = View(pixels)](const auto& tag, const auto& at) {
    to.LogImage(tag, view, at, {layout, range, caption});
  });
}

void ImageInFile(Experiment& to, const Place& place, const nb::bytes& file,
                 const std::string& caption) {
  const std::string_view contents(file.c_str(), file.size());
  Log(place, [&](const auto& tag, const auto& at) { to.LogImageFile(tag, contents, at, caption); });
}

void Video(Experiment& to, const Place& place, const nb::bytes& file, const std::string& caption) {
  const std::string_view contents(file.c_str(), file.size());
  Log(place, [&](const auto& tag, const auto& at) { to.LogVideo(tag, contents, at, caption); });
}

void TableOfRows(Experiment& to, const Place& place, Names columns, const nb::list& rows) {
  Table table{std::move(columns), RowsFromPython(rows)};
  Log(place, [&](const auto& tag, const auto& at) { to.LogTable(tag, std::move(table), at); });
}

void Text(Experiment& to, const Place& place, const std::string& text) {
  Log(place, [&](const auto& tag, const auto& at) { to.LogText(tag, text, at); });
}

void Audio(Experiment& to, const Place& place, nb::handle samples, int sample_rate) {
  Log(place, [&, view = View(samples)](const auto& tag, const auto& at) {
    to.LogAudio(tag, view, sample_rate, at);
  });
}

void Embedding(Experiment& to, const Place& place, nb::handle vectors,
               std::vector<std::string> labels, std::vector<std::string> label_names,
               nb::handle images, const std::string& layout) {
  const EmbeddingOptions options{std::move(labels), std::move(label_names), View(images), {layout}};
  Log(place, [&, view = View(vectors)](const auto& tag, const auto& at) {
    to.LogEmbedding(tag, view, at, options);
  });
}

void PrCurve(Experiment& to, const Place& place, nb::handle labels, nb::handle predictions,
             int thresholds, nb::handle weights) {
  const std::array views = {View(labels), View(predictions)};
  const PrCurveOptions options{thresholds, View(weights)};
  Log(place, [&](const auto& tag, const auto& at) {
    to.LogPrCurve(tag, views[0], views[1], at, options);
  });
}

void PrTable(Experiment& to, const Place& place, nb::handle table) {
  Log(place,
      [&, view = View(table)](const auto& tag, const auto& at) { to.LogPrTable(tag, view, at); });
}

void Array(Experiment& to, const Place& place, nb::handle array) {
  Log(place,
      [&, view = View(array)](const auto& tag, const auto& at) { to.LogArray(tag, view, at); });
}

nb::bytes PngOf(nb::handle pixels) {
  return ToBytes(
      WithoutGil([view = View(pixels)] { return ImageFile::FromPixels(view); }).contents);
}

std::string FormatOfVideo(const nb::bytes& file) {
  return std::string(VideoFormat({file.c_str(), file.size()}));
}

}  // namespace

void DefineValues(nb::module_& module, nb::class_<Experiment>& experiment) {
  module.def("png_of", PngOf).def("video_format", FormatOfVideo);
  const auto plain = nb::arg();
  const auto maybe = nb::arg().none();
  experiment.def("log_histogram", Histogram)
      .def("log_buckets", Buckets)
      .def("log_image", Image, plain, plain, plain, maybe, plain)
      .def("log_image_file", ImageInFile)
      .def("log_video", Video)
      .def("log_table", TableOfRows)
      .def("log_text", Text)
      .def("log_audio", Audio)
      .def("log_embedding", Embedding, plain, plain, plain, plain, maybe, plain)
      .def("log_pr_curve", PrCurve, plain, plain, plain, plain, maybe)
      .def("log_pr_table", PrTable)
      .def("log_array", Array);
}

}  // namespace trackd
