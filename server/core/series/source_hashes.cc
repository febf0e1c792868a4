#include "server/core/series/source_hashes.h"

#include <string>
#include <tuple>
#include <vector>

#include "base/crc32c.h"
#include "base/names.h"
#include "storage/export/layout.h"

namespace trackd {
namespace {

// Only sources with the same key can write to one series.
std::tuple<int32_t, bool, std::string> RivalsKey(const db::Source& source) {
  return {source.rank, source.from_file, source.from_file ? ModeOf(source.attempt) : ""};
}

// The sources of one key that have been seen so far. A set of them hashes to the sum of its
// members.
class Rivals {
 public:
  // Adds the next source in the order of attempts. Returns the hash of those that it follows.
  uint32_t Add(const db::Source& source, const AttemptOrder& order) {
    const size_t place = order.PlaceOf(source.id);
    const auto is_followed = [&](const Rival& rival) {
      return order.FollowsByPlace(place, rival.place);
    };
    uint32_t hash = followed_by_all_;
    for (const Rival& rival : others_) hash += is_followed(rival) ? rival.hash : 0;

    // What a file follows by time alone, all later files follow too. Not comparing those again
    // matters, because a folder may have thousands of files.
    if (source.from_file && source.restart_count == 0) {
      followed_by_all_ = hash;
      std::erase_if(others_, is_followed);
    }
    others_.push_back({place, Crc32c(source.uid)});
    return hash;
  }

 private:
  struct Rival {
    size_t place;
    uint32_t hash;
  };
  uint32_t followed_by_all_ = 0;
  std::vector<Rival> others_;
};

uint32_t HashOf(const SourceSteps& steps) {
  return (steps.resumed ? Crc32c(std::to_string(*steps.resumed)) : 0) +
         (steps.distinct == 1 ? 1 : 0);
}

}  // namespace

std::map<SourceId, uint32_t> HashWhatSourcesSupersede(const SeriesReader& reader,
                                                      const SeriesReader::Positions& sent) {
  std::map<std::tuple<int32_t, bool, std::string>, Rivals> rivals;
  std::map<SourceId, uint32_t> hashes;
  for (const SourceId id : reader.order().sources()) {
    if (!sent.contains(id)) continue;
    const db::Source& source = reader.source(id);
    hashes[id] = rivals[RivalsKey(source)].Add(source, reader.order()) + HashOf(source.steps);
  }
  return hashes;
}

}  // namespace trackd
