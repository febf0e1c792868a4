#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/names.h"
#include "client/spool/journal_reader.h"
#include "client/spool/journal_writer.h"
#include "tests/fuzz/targets.h"

namespace trackd::fuzz {
namespace {

Path EmptyFolder() {
  static const TemporaryFolder kFolder = TemporaryFolder::Create().value();
  const std::vector<std::string> names = ListDirectory(kFolder.path()).value();
  for (const std::string& name : names) Require(RemoveAll(kFolder.path() / name).ok());
  return kFolder.path();
}

using Values = std::map<std::pair<std::string, std::string>, std::vector<double>>;

Values ReadAll(const Path& folder, bool writer_is_gone) {
  Values values;
  JournalReader reader(folder, 0);
  for (bool more = true; more;) {
    const StatusOr<JournalPage> page = reader.Read(writer_is_gone);
    if (absl::IsFailedPrecondition(page.status())) break;
    for (const auto& [name, series] : page.value().series) {
      const Columns& points = series.points;
      Require(std::ranges::is_sorted(points.positions) && points.positions.front() > page->begin &&
              points.positions.back() <= page->end);
      values[name].insert(values[name].end(), points.values.begin(), points.values.end());
    }
    more = page->full;
  }
  return values;
}

// A part is the body of a record. After "!" it is damage, and after "|" a segment's header.
void ReadAnyBytes(const std::vector<std::string_view>& parts) {
  std::map<int64_t, std::string> segments = {
      {0, std::string("TRKJ\1\0\0\0", journal::kSegmentHeaderBytes)}};
  int64_t position = 0;
  for (const std::string_view part : parts) {
    if (part.starts_with('|') && segments.size() < 4) {
      segments[position += part.back() == '+' ? 100 : 0] = part.substr(1);
      continue;
    }
    std::string record;
    if (!part.starts_with('!')) {
      Put(record, static_cast<uint32_t>(part.size()));
      Put(record, journal::Checksum(part, position));
    }
    record += part.substr(part.starts_with('!') ? 1 : 0);
    segments.rbegin()->second += record;
    position += std::ssize(record);
  }
  const Path folder = EmptyFolder();
  for (const auto& [start, bytes] : segments)
    Require(ReplaceFile(journal::SegmentPath(folder, start), bytes, Durability::kProcess).ok());
  ReadAll(folder, /*writer_is_gone=*/false);
  ReadAll(folder, /*writer_is_gone=*/true);
}

// Each pair of neighbouring parts is logged as two tags.
void RoundTrip(const std::vector<std::string_view>& tags) {
  const Path folder = EmptyFolder();
  JournalWriter writer = JournalWriter::Create(folder).value();
  Values logged;
  for (size_t i = 1; i < tags.size(); ++i) {
    const std::array<Scalar, 2> scalars = {{{tags[i - 1], i}, {tags[i], -0.5}}};
    const auto row = std::span(scalars).first(1 + tags[i].size() % 2);
    const bool valid = std::ranges::all_of(
        row, [](const Scalar& scalar) { return CheckTag("tag", scalar.tag).ok(); });
    Require(writer.AppendPoints({.scalars = row}).ok() == valid);
    for (const Scalar& scalar : row.first(valid ? row.size() : 0))
      logged[{"", std::string(scalar.tag)}].push_back(scalar.value);
  }
  Require(ReadAll(folder, /*writer_is_gone=*/true) == logged);
}

void Run(std::string_view input) {
  input.starts_with('t') ? RoundTrip(Parts(input)) : ReadAnyBytes(Parts(input));
}

}  // namespace

Target Journal() {
  std::string shape("\1\0\0\0\0\0", 6);
  for (const std::string_view text : {"train", "loss", "lr"}) PutSized(shape, text);
  const std::string points = std::string("\2\0\0\0\0", 5) + std::string(32, '1');
  const std::string ending = "\3" + std::string(8, '1') + "\2\1\1why";
  return {"journal",
          Run,
          {Joined({shape, points, "!damage", points, ending}),
           Joined({shape, points, std::string("|TRKJ\1\0\0\0", 9), points, shape, points, "|+"}),
           Joined({"tag", "loss", "loss", "loss", "lr", "acc", "acc", "acc", ""})}};
}

}  // namespace trackd::fuzz
