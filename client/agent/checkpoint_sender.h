#pragma once

#include "client/agent/session.h"

namespace trackd {

// Delivers the checkpoints that a writer has staged, in order, and removes each once it is
// committed. One that the server refuses is set aside and reported.
Status SendCheckpoints(Session& session, const WriterManifest& writer);

}  // namespace trackd
