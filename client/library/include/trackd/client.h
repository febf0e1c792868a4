// Reading experiments back, and changing them afterwards.
//
//   const trackd::Client client = trackd::Connect();
//   for (const auto& found : client.Experiments({.filters = {"loss < 0.2"}, .sort = {"loss"}})) {
//     const trackd::Series loss = found.Scalars("loss", {.mode = "train"});
//     found.Checkpoint("best").Checkout("restored");
//   }
//
// A helper process talks to the server, so the program loads no gRPC. Calls wait for its answer,
// and throw Error. Objects are snapshots and cheap to copy; any thread or forked child may use
// them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <istream>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trackd/errors.h"
#include "trackd/param.h"
#include "trackd/values.h"

namespace trackd {
class HelperLink;
}  // namespace trackd

#pragma GCC visibility push(default)
namespace trackd {

enum class Goal : uint8_t { kMinimize, kMaximize };

struct PrimaryMetric {
  std::string name;
  Goal goal = Goal::kMinimize;
};

// What to change about an experiment.
struct Edit {
  // Added, or replaced.
  Params params{};
  std::vector<std::string> add_labels{};
  std::vector<std::string> remove_labels{};
  std::optional<std::string> notes{};
  std::optional<std::string> name{};
};

struct CheckpointEdit {
  // Added, or replaced.
  std::map<std::string, double> metrics{};
  std::optional<PrimaryMetric> primary_metric{};
  std::vector<std::string> add_aliases{};
  std::vector<std::string> remove_aliases{};
};

struct CheckoutOptions {
  // Only this file or folder. Default: all.
  std::string path{};
  // Whether the checkpoint is laid over the experiment's code.
  bool code = true;
  // Without this, nothing is written if a file that is there differs.
  bool overwrite = false;
};

class StoredCheckpoint {
 public:
  std::string id;
  std::string experiment_id;
  int64_t step = 0;
  int rank = 0;
  double created_at = 0;
  std::map<std::string, double> metrics;
  std::optional<PrimaryMetric> primary_metric;
  std::vector<std::string> aliases;
  bool best = false;
  // Where its files lie outside trackd, if it was saved by reference.
  std::string external_uri;
  int64_t size = 0;
  // From Experiment::LastCheckpoint: the step of a newer one that has not left the spool.
  std::optional<int64_t> newer_step_in_spool;
  // From Experiment::Restore: its one file, or the deepest folder that holds all.
  std::filesystem::path restored_to;

  // The paths of its files and symlinks.
  std::vector<std::string> Files() const;
  // Seekable; fetches and verifies only what is read, and throws Error if that fails. The path
  // may be left out if there is only one file.
  std::unique_ptr<std::istream> Open(const std::string& path = "") const;
  // Fetches only what differs from the files in `folder`, and writes nothing outside it.
  void Checkout(const std::filesystem::path& folder, const CheckoutOptions& options = {}) const;

  // Returns it as it is afterwards, which may be in the trash if it has a retention policy.
  StoredCheckpoint Update(const CheckpointEdit& edit) const;
  // To the trash.
  void Remove(bool force = false) const;

 private:
  friend class HelperLink;
  std::shared_ptr<HelperLink> helper_;
};

struct ScalarsOptions {
  std::string mode{};
  // Default: the curve over all ranks if it was logged with a reduction, else rank 0's.
  std::optional<int> rank{};
  // Both ends included.
  std::optional<int64_t> from_step{};
  std::optional<int64_t> to_step{};
  // Downsamples to at most this many of the series' own points, keeping spikes. 8 or more.
  std::optional<int> max_points{};
  // Includes the points that a restart superseded.
  bool all = false;
};

struct ValuesOptions {
  std::string mode{};
  // Default: the lowest.
  std::optional<int> rank{};
  // Both ends included.
  std::optional<int64_t> from_step{};
  std::optional<int64_t> to_step{};
};

struct Series {
  std::vector<int64_t> steps;
  std::vector<double> wall_times;
  std::vector<double> values;
  bool downsampled = false;
};

struct MetricSummary {
  double last = 0;
  int64_t last_step = 0;
  // These may be missing while the experiment runs.
  std::optional<double> min;
  std::optional<double> max;
  // At the best checkpoint.
  std::optional<double> best;
  std::string mode;
  std::string tag;
  // The values come from checkpoints' metrics, so there is no series to read.
  bool of_checkpoints = false;
};

struct StoredLogFile {
  std::string id;
  std::string path;
  int rank = 0;
  int64_t size = 0;
};

class StoredExperiment {
 public:
  std::string id;
  std::string project;
  std::string name;
  std::string key;
  // "running", "finished", "failed", "killed" or "lost".
  std::string status;
  double created_at = 0;
  // Seconds from then until it was last known to run.
  double duration = 0;
  // The highest that its metrics have reached.
  std::optional<int64_t> step;
  std::string user;
  std::string host;
  std::string command;
  Params params;
  // By "tag" or "mode/tag". Where a tag with a slash reads the same, it is that tag's.
  std::map<std::string, MetricSummary> metrics;
  std::vector<std::string> labels;
  std::string notes;
  // Empty if it started from none.
  std::string started_from_checkpoint_id;

  Series Scalars(const std::string& tag, const ScalarsOptions& options = {}) const;

  // The series that are not scalar, whether they were logged or came from an event file.
  std::vector<ValueSeries> ListValues() const;
  std::vector<StoredValue> Values(const std::string& tag, const ValuesOptions& options = {}) const;

  // The latest is last.
  std::vector<StoredCheckpoint> Checkpoints() const;
  // "latest", "best", a step, an alias or an id prefix. `rank` matters where ranks saved their own.
  StoredCheckpoint Checkpoint(const std::string& which = "latest",
                              std::optional<int> rank = {}) const;
  // Writes the latest checkpoint, if there is one, over the code.
  void Checkout(const std::filesystem::path& folder, const CheckoutOptions& options = {}) const;

  std::vector<StoredLogFile> LogFiles() const;
  // Seekable, and throws Error if a read fails.
  std::unique_ptr<std::istream> Open(const StoredLogFile& file) const;

  // What `track show --json` prints: writers, series, git state, packages and notices too.
  std::string DescribeAsJson() const;

  // Looks it up again, and returns it as it is now.
  StoredExperiment Refreshed() const;
  // Returns it as it is afterwards. What cannot be stored is a warning, and the rest is stored.
  StoredExperiment Update(const Edit& edit) const;
  // To the trash.
  void Remove(bool force = false) const;

 private:
  friend class HelperLink;
  std::shared_ptr<HelperLink> helper_;
};

struct ListOptions {
  // All must match. docs/reference/filters.md has their language.
  std::vector<std::string> filters{};
  // Fields, each maybe followed by "desc". Default: newest first.
  std::vector<std::string> sort{};
  std::optional<int> limit{};
  // For the next page: the id of the previous one's last experiment.
  std::string after{};
};

// An empty field has the default that its comment gives.
struct ConnectOptions {
  // [tls://]HOST:PORT[,HOST:PORT...] or unix:PATH. Default: TRACKD_SERVER, trackd.toml, else the
  // user's embedded server.
  std::string server{};
  // Default: TRACKD_PROJECT, trackd.toml, else all projects.
  std::string project{};
  // Default: a line on standard error.
  std::function<void(const std::string&)> on_warning{};
  // Called a few times a second during a checkout that takes a while, and at its end.
  std::function<void(int64_t bytes_done, int64_t bytes_in_all)> on_progress{};
  // Asked several times a second during a wait; true ends the call with an Error.
  std::function<bool()> interrupted{};
  // The `track` program. Default: beside this program, else with the library, else on PATH.
  std::filesystem::path track_program{};
};

class Client {
 public:
  std::vector<StoredExperiment> Experiments(const ListOptions& options = {}) const;
  // By key, else by name (the newest), else by id prefix.
  StoredExperiment Experiment(const std::string& reference) const;
  // "EXP", "EXP@best", "EXP@1000", "EXP@alias", "@alias" or a checkpoint's id prefix.
  StoredCheckpoint Checkpoint(const std::string& reference) const;

 private:
  friend Client Connect(ConnectOptions options);
  explicit Client(std::shared_ptr<HelperLink> helper) : helper_(std::move(helper)) {}

  std::shared_ptr<HelperLink> helper_;
};

// Only checks the settings; the first call connects. Throws SetupError.
Client Connect(ConnectOptions options = {});

}  // namespace trackd
#pragma GCC visibility pop
