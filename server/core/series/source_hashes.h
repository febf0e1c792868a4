// Lets the feed detect that a source supersedes different points than before, although it has no
// new point. For example, a source looks like a restart until another source's heartbeat or late
// spool shows that both were alive. The cursor keeps a hash for each source. If that hash differs
// later, the source's curves are sent again.
#pragma once

#include <cstdint>
#include <map>

#include "server/core/series/series_reader.h"

namespace trackd {

// For each source in `sent`, hashes its SourceSteps and the other sources in `sent` that it
// follows.
std::map<SourceId, uint32_t> HashWhatSourcesSupersede(const SeriesReader& reader,
                                                      const SeriesReader::Positions& sent);

}  // namespace trackd
