#pragma once

#include <string>
#include <vector>

#include "client/spool/manifests.h"
#include "trackd/trackd.h"

namespace trackd {

// The options of Init, checked and completed from the settings and the environment.
struct Setup {
  RunManifest run;
  WriterManifest writer;
  Path spool;
  // The project's folder; empty for the working folder of the moment.
  Path root;
  // Whose settings and git commit count: the project's folder, else where the job was started.
  Path start_folder;
  // Empty if it cannot be found, which is no error when offline.
  Path track_program;
  // False if the settings say so, or if `track run` stores the output already.
  bool stores_console = false;
  SpoolLimit spool_limit;
  int64_t code_limit = 0;
  Seconds exit_timeout{};
  // Whether an earlier attempt may have logged to the experiment.
  bool may_resume = false;
  // As in Identity.
  bool may_lead = false;
  // What is odd, but no reason to fail.
  std::vector<std::string> warnings;
};

// The params as JSON, with their secrets blanked and remembered. Adds to `refusals` why each of the
// others is left out.
std::map<std::string, std::string> EncodeParams(const Params& params,
                                                std::vector<std::string>& refusals);

// Writes nothing. An error names the setting and the remedy.
StatusOr<Setup> ResolveSetup(const InitOptions& options);

}  // namespace trackd
