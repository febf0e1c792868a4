// The client library. It writes to a spool on this machine; a separate process, the agent, sends
// that to the server. So logging never waits for the network; Init, Flush and Finish do, with
// deadlines. After Init only LastCheckpoint and Restore throw: other trouble is a warning, and
// training goes on. client.h reads experiments back.
//
//   trackd::Experiment experiment = trackd::Init({.name = "resnet", .params = {{"lr", 0.1}}});
//   experiment.Log({{"loss", loss}}, {.step = step, .mode = "train"});
//   experiment.Checkpoint("model.bin", {.step = step});
//
// The library starts no thread and installs no signal handler.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "trackd/client.h"
#include "trackd/param.h"
#include "trackd/scalar.h"

namespace trackd {
class Run;
}  // namespace trackd

#pragma GCC visibility push(default)
namespace trackd {

// What a framework such as torch.distributed knows of the processes that train together.
struct ProcessGroup {
  int rank = 0;
  int size = 0;
  // The same for all of them, and for no other process. Empty if they have agreed on none.
  std::string id{};
};

// An empty field has the default that its comment gives.
struct InitOptions {
  // Only a label: the same name twice gives two experiments. Default: the key.
  std::string name{};
  // An identity: all who give it join one experiment. Default: TRACKD_KEY, from which a process's
  // later trainings derive keys of their own; else ranks that a launcher started together join one,
  // and so does a requeued SLURM job.
  std::string key{};
  // Without a key: joins the experiment that has this id().
  std::string id{};
  // Default: TRACKD_PROJECT, trackd.toml, else the name of the git repository or the folder.
  std::string project{};
  // Default: what torchrun, mpirun or srun says, else rank 0.
  std::optional<int> rank{};
  std::optional<int> world_size{};
  // Counts before what launchers say.
  std::optional<ProcessGroup> process_group{};
  Params params{};
  std::vector<std::string> labels{};
  std::string notes{};

  // The project's folder. Rank 0 takes a snapshot of the code in it, and files in it are
  // checkpointed under their paths relative to it. Default: no snapshot, and the working folder.
  std::filesystem::path path{};
  // The folder in which the job was started, if it has changed folders since. Without `path`, the
  // settings, the default project and the git commit are that folder's.
  std::filesystem::path start_folder{};
  // A TensorBoard log folder, whose files are sent as they grow. It need not exist yet.
  std::filesystem::path logs_path{};
  // Gives a point whose step does not rise the next free step, so that it hides nothing.
  bool renumber_steps = false;
  // Has the agent measure CPU, memory, disk, network and GPUs, every TRACKD_SYSTEM_INTERVAL
  // seconds.
  bool system_metrics = true;
  // The checkpoint that this experiment continues, named as for Client::Checkpoint.
  std::string start_from{};
  // If either is given, other checkpoints go to the trash. The best one stays unless keep_best is
  // 0. Default: the project's policy.
  std::optional<int> keep_best{};
  std::optional<int> keep_last{};

  // [tls://]HOST:PORT or unix:PATH. Default: TRACKD_SERVER, trackd.toml, else the user's embedded
  // server.
  std::string server{};

  // Called on the caller's thread with no lock held. Default: a line on standard error.
  std::function<void(const std::string&)> on_warning{};
  // As in ConnectOptions, for Restore.
  std::function<void(int64_t bytes_done, int64_t bytes_in_all)> on_progress{};
  // Asked several times a second during a wait; true ends the wait.
  std::function<bool()> interrupted{};
  // The `track` program. Default: beside this program, else with the library, else on PATH.
  std::filesystem::path track_program{};
  // For bindings. With `id`: this process helps that writer, as a forked child of it would.
  std::string parent_writer_id{};
};

// How the ranks' values of a tag combine into one curve. The server does that.
enum class Reduction : uint8_t { kNone, kMean, kSum, kMin, kMax };

struct LogOptions {
  // Default: the last step plus 1, counting from 0, from the checkpoint that was restored, or else
  // from where the previous attempt stopped.
  std::optional<int64_t> step{};
  // "train", "eval" or any relative path: a curve of its own, on the same step axis.
  std::string_view mode{};
  Reduction reduce = Reduction::kNone;
  // In seconds since the Unix epoch. Default: now.
  std::optional<double> wall_time{};
};

struct CheckpointOptions {
  // Default: the last step logged.
  std::optional<int64_t> step{};
  std::map<std::string, double> metrics{};
  // Says which checkpoint is best.
  std::optional<PrimaryMetric> primary_metric{};
  // Names for it, each taken from the experiment's checkpoint that had it.
  std::vector<std::string> aliases{};
  // This is one rank's part of a checkpoint that shows once every rank has saved one at this step.
  bool sharded = false;
  // Only record the path, which may be a URL. Nothing is copied, checked later, or ever deleted.
  bool by_reference = false;
};

// This process's part in an experiment. Thread-safe. A forked child may use it too, and becomes a
// writer of its own whose end is not the parent's.
class Experiment {
 public:
  Experiment(Experiment&&) noexcept = default;
  Experiment& operator=(Experiment&&) = delete;

  // Finishes, or fails if an exception is unwinding the stack. If the process then exits at once
  // with a code other than 0, as on a return from main, the experiment has failed too.
  ~Experiment();

  const std::string& id() const;
  int rank() const;

  // Once this returns, the points survive the death of the process.
  void Log(std::span<const Scalar> scalars, const LogOptions& options = {});
  void Log(std::initializer_list<Scalar> scalars, const LogOptions& options = {}) {
    Log(std::span(scalars.begin(), scalars.size()), options);
  }

  // Values that are not scalars. They are as safe as those, and one that is wrong only warns. The
  // default step is the last one logged, or the next if the tag already has a value there.

  // Of equal buckets. Leaves out what is not finite.
  void LogHistogram(std::string_view tag, const ArrayView& values, const LogOptions& options = {},
                    int buckets = 64);
  // With one more edge than there are counts.
  void LogBuckets(std::string_view tag, const ArrayView& edges, const ArrayView& counts,
                  const LogOptions& options = {});
  void LogImage(std::string_view tag, const ArrayView& pixels, const LogOptions& options = {},
                const ImageOptions& image = {});
  // The contents of a PNG, JPEG or GIF file.
  void LogImageFile(std::string_view tag, std::string_view contents,
                    const LogOptions& options = {});
  // TensorBoard shows it as Markdown.
  void LogText(std::string_view tag, std::string_view text, const LogOptions& options = {});
  // Floats from -1 to 1, or int16. Of two axes, the shorter is the channels.
  void LogAudio(std::string_view tag, const ArrayView& samples, int sample_rate,
                const LogOptions& options = {});
  // A row for each vector.
  void LogEmbedding(std::string_view tag, const ArrayView& vectors, const LogOptions& options = {},
                    const EmbeddingOptions& embedding = {});
  // Labels other than 0 are positive; predictions are from 0 to 1.
  void LogPrCurve(std::string_view tag, const ArrayView& labels, const ArrayView& predictions,
                  const LogOptions& options = {}, const PrCurveOptions& curve = {});
  // With the rows of StoredValue's.
  void LogPrTable(std::string_view tag, const ArrayView& table, const LogOptions& options = {});
  // Of any shape, kept bit for bit. TensorBoard has no tab for it.
  void LogArray(std::string_view tag, const ArrayView& array, const LogOptions& options = {});

  // Saves a file or a folder, which may be overwritten once this returns. The log folder is left
  // out. An empty path saves only the metrics. The calls at one step are parts of one checkpoint.
  // It copies the files to the spool. If they do not fit, it waits for the server for as long as
  // that takes data. False, with a warning and a notice, if the files were not saved.
  bool Checkpoint(const std::filesystem::path& path, const CheckpointOptions& options = {});

  // The experiment's latest checkpoint that is whole: this rank's own, if it has any, and at the
  // same step for all ranks. Without one, that of `start_from`, if given. Warns if a newer one
  // waits in the spool. Throws Error if an earlier attempt may have left one, but the server has
  // been away for TRACKD_EXIT_TIMEOUT. Before anything is logged or saved, this counts as resuming
  // from it.
  std::optional<StoredCheckpoint> LastCheckpoint();
  // The same, and writes its files to `folder`; by default, back to where they were. A file in the
  // way of which the server has no copy is moved to ".trackd-replaced" beside it. Throws Error if
  // another running job has restored another checkpoint to that place.
  std::optional<StoredCheckpoint> Restore(const std::filesystem::path& folder = {});

  // Only the lowest rank replaces params that are there.
  void Update(const Edit& edit);
  // Records the versions of libraries, by name. Only rank 0's count.
  void RecordPackages(const std::map<std::string, std::string>& versions);

  // Keeps one file in sync under its own name, as if it lay in the log folder. If another file has
  // that name, those of its folders go in front.
  void LogFile(const std::filesystem::path& path);

  // Waits until the server has all that was logged, checkpointed or written to the log folder.
  // False if it has not: offline, after `timeout`, after TRACKD_EXIT_TIMEOUT without progress, or
  // once anything has been lost.
  bool Flush(std::optional<std::chrono::duration<double>> timeout = std::nullopt);

  // End the experiment, then wait like Flush. Only the first of these calls sets the status. At
  // exit, an experiment that is still open ends according to the exit code.
  bool Finish();
  bool Fail(std::string_view reason);

 private:
  friend Experiment Init(const InitOptions& options);
  friend Run& RunOf(Experiment& experiment);
  explicit Experiment(std::shared_ptr<Run> run);

  std::shared_ptr<Run> run_;
  int exceptions_at_start_;
};

// Creates or joins an experiment. Waits for the server for 2 s at most, and only warns if it
// cannot be reached. Throws SetupError.
Experiment Init(const InitOptions& options = {});

}  // namespace trackd
#pragma GCC visibility pop
