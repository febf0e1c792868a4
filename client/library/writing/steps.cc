#include "client/library/writing/steps.h"

#include "base/text.h"
#include "client/spool/journal_reader.h"

namespace trackd {
namespace {

struct Candidate {
  double started_at = 0;
  PreviousStep previous;
};

Candidate FromServer(const std::optional<AgentMessage>& greeting) {
  if (!greeting || greeting->type != AgentMessage::Type::kOpened) return {0, {.certain = false}};
  const std::vector<std::string_view> words = Split(greeting->text, ' ');
  if (words.size() < 5) return {};
  return {ParseNumber<double>(words[3]).value_or(0),
          {ParseNumber<int64_t>(words[2]), words[4] == "1"}};
}

std::optional<int64_t> LastStepInJournal(const Path& folder) {
  const std::vector<int64_t> starts =
      journal::ListSegments(folder).value_or(std::vector<int64_t>());
  // The last segment may hold only the ending.
  JournalReader reader(folder, starts.size() < 2 ? 0 : starts[starts.size() - 2]);
  while (true) {
    const StatusOr<JournalPage> page = reader.Read(/*writer_is_gone=*/false);
    if (!page.ok() || !page->full) return reader.last_step();
  }
}

}  // namespace

PreviousStep FindPreviousStep(const std::optional<AgentMessage>& greeting, const Path& spool,
                              const RunManifest& run, const WriterManifest& writer) {
  Candidate newest = FromServer(greeting);
  for (const RunFolder& other :
       RunFolder::List(spool, run.experiment_id).value_or(std::vector<RunFolder>())) {
    for (const std::string& id : other.ListWriters().value_or(std::vector<std::string>())) {
      const StatusOr<WriterManifest> found =
          LoadManifest<WriterManifest>(other.writer(id).manifest());
      if (!found.ok() || id == writer.id || found->rank != writer.rank ||
          !found->parent_id.empty() || found->started_at < newest.started_at) {
        continue;
      }
      if (const auto step = LastStepInJournal(other.writer(id).folder))
        newest = {found->started_at, {step}};
    }
  }
  return newest.previous;
}

}  // namespace trackd
