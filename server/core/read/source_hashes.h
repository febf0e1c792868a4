// Tells the feed when what a source supersedes has changed without a new point. For example, a
// source seems to be a restart until another's heartbeat or late spool shows that both were alive.
// The cursor keeps a hash for each source. If that differs later, its curves are sent again.
#pragma once

#include <cstdint>
#include <map>

#include "server/core/series/series_reader.h"

namespace trackd {

// For each source in `sent`: a hash of the others there that it follows, and of its SourceSteps.
std::map<SourceId, uint32_t> HashWhatSourcesSupersede(const SeriesReader& reader,
                                                      const SeriesReader::Positions& sent);

}  // namespace trackd
