// The commands of `track`. main.cc parses their options, and has the help that explains them.
// Each prints data on standard output and everything else on standard error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/base/status.h"

namespace trackd {

// What all commands take. Empty means: as the environment says.
struct CommonOptions {
  std::string server;
  std::string project;
  bool json = false;
};

Status ListCommand(const CommonOptions& common, const std::vector<std::string>& filters);

Status ShowCommand(const CommonOptions& common, const std::string& experiment);

struct ScalarsOptions {
  std::string experiment;
  std::string tag;
  std::string mode;
  std::optional<int32_t> rank;
  bool all = false;
};
Status ScalarsCommand(const CommonOptions& common, const ScalarsOptions& options);

struct ImportOptions {
  std::string folder;
  std::string name;
  bool each = false;
  bool renumber_steps = false;
};
Status ImportCommand(const CommonOptions& common, const ImportOptions& options);

struct CheckoutOptions {
  std::string experiment;
  std::string output;
  std::optional<int64_t> step;
  std::optional<int32_t> rank;
  bool logs = false;
  bool force = false;
};
Status CheckoutCommand(const CommonOptions& common, const CheckoutOptions& options);

Status SyncCommand(const CommonOptions& common, const std::string& spool);

// Which experiments to mirror: those that have one of the names, if any are given, and match all
// the filters.
struct MirrorOptions {
  std::vector<std::string> experiments;
  std::vector<std::string> filters;
};
Status MirrorCommand(const CommonOptions& common, const MirrorOptions& options,
                     const std::string& folder, bool once);

// Once TensorBoard has started, exits as that does.
Status TensorBoardCommand(const CommonOptions& common, const MirrorOptions& options,
                          const std::vector<std::string>& flags);

struct RunOptions {
  std::vector<std::string> command;
  std::string name;
  std::string key;
  std::string logs;
  bool renumber_steps = false;
};
// Once the experiment has begun, exits as the program does.
Status RunCommand(const CommonOptions& common, const RunOptions& options);

}  // namespace trackd
