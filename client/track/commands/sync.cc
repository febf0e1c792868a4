#include <unistd.h>

#include <map>

#include "base/id.h"
#include "client/track/commands/commands.h"
#include "client/track/delivery/delivery.h"
#include "client/track/terminal/terminal.h"

namespace trackd {
namespace {

// A run's folder is made private. One that came with a repository is not, and its manifest could
// name any server, and any of the user's files as its logs.
Status CheckIsPrivate(const RunFolder& folder) {
  ASSIGN_OR_RETURN(const struct stat info, Stat(folder.path()));
  if (info.st_uid == geteuid() && (info.st_mode & (S_IRWXG | S_IRWXO)) == 0) return OkStatus();
  return Invalid(
      "its folder is not private to you, so it may have come with the project; if it is yours, "
      "run: {}",
      SyncCommandLine(folder.spool()));
}

class Syncer {
 public:
  struct Options {
    std::optional<Destination> configured;
    // That of the working folder.
    std::string project;
    // The project's trackd.toml, if that is what names the spool.
    std::string spool_named_by;
  };

  explicit Syncer(Options options)
      : configured_(std::move(options.configured)),
        project_(std::move(options.project)),
        spool_named_by_(std::move(options.spool_named_by)) {}

  // All runs are opened before any is sent, so that the server knows every rank that watches a
  // shared log folder before it gets the first file.
  void Open(const RunFolder& folder) {
    if (const Status own = spool_named_by_.empty() ? OkStatus() : CheckIsPrivate(folder); !own.ok())
      return Fail(folder, folder.path(), own);
    StatusOr<RunManifest> run = LoadManifest<RunManifest>(folder.manifest());
    if (!run.ok()) return Fail(folder, folder.path(), run.status());
    const std::string name = run->ShownName();
    Remote& remote = RemoteFor(folder, *run);
    auto delivery = std::make_unique<Delivery>(folder, *std::move(run), remote, reporter_);
    // A server that is down is waited for only once.
    Status& opened = unreachable_[&remote];
    Status status = opened.ok() ? delivery->Open().status() : opened;
    if (absl::IsUnavailable(status)) opened = status;
    if (!status.ok()) return Fail(folder, name, status);
    runs_.push_back({folder, name, &remote, std::move(delivery)});
  }

  Status DeliverAll() {
    for (Run& run : runs_) {
      reporter_.Begin(run.name, 0);
      const Status status = run.delivery->Settle();
      run.delivery.reset();
      reporter_.ClearLine();
      if (run.folder.IsRefused()) continue;
      if (!status.ok()) {
        Fail(run.folder, run.name, status);
        continue;
      }
      PrintLine(fmt::format(
          "delivered {} to {}{}", run.name, run.remote->destination().Describe(),
          run.folder.IsRemoved() ? "" : "; it has not ended, so it stays in the spool"));
    }
    if (failures_ > 0) return MakeError(code_, "{} left in the spool", Counted(failures_, "run"));
    return reporter_.lost_any() ? Damaged("not everything could be stored") : OkStatus();
  }

 private:
  struct Run {
    RunFolder folder;
    std::string name;
    Remote* remote;
    std::unique_ptr<Delivery> delivery;
  };

  Remote& Connect(const Destination& destination) {
    return remotes_.try_emplace(destination, destination).first->second;
  }

  // What a spool says of the user's trust counts only if the user has named the spool.
  Remote& ConnectAsSaved(Destination saved) {
    if (!spool_named_by_.empty()) {
      if (configured_ && configured_->address == saved.address) return Connect(*configured_);
      saved.named_only_by = spool_named_by_;
      saved.token_file = saved.certificate = saved.certificate_key = "";
    }
    return Connect(saved);
  }

  // A project's trackd.toml speaks only for that project's runs, and does not overrule the user.
  bool GoesToConfigured(const RunManifest& run) const {
    if (!configured_ || !IsStranger(*configured_)) return configured_.has_value();
    return run.project == project_ &&
           (run.destination.address.empty() || !run.destination.named_only_by.empty());
  }

  // A run that a store has acknowledged goes to that store, at whichever address has it.
  Remote& RemoteFor(const RunFolder& folder, const RunManifest& run) {
    const StatusOr<Binding> binding = LoadManifest<Binding>(folder.binding());
    if (!binding.ok())
      return GoesToConfigured(run) ? Connect(*configured_) : ConnectAsSaved(run.destination);
    if (configured_) {
      if (!configured_store_)
        configured_store_ =
            Connect(*configured_).Hello({}).value_or(v1::HelloResponse()).store_id();
      if (configured_store_ == binding->store_id) return Connect(*configured_);
    }
    return ConnectAsSaved(binding->destination);
  }

  void Fail(const RunFolder& folder, const std::string& name, const Status& status) {
    if (folder.IsRemoved()) return;  // Another sender has delivered it.
    reporter_.Warn(fmt::format("{} is not delivered: {}", name, Message(status)));
    ++failures_;
    if (!absl::IsUnavailable(status)) code_ = StatusCode::kAborted;
  }

  const std::optional<Destination> configured_;
  const std::string project_;
  const std::string spool_named_by_;
  std::optional<std::string> configured_store_;
  TerminalReporter reporter_;
  std::map<Destination, Remote> remotes_;
  std::map<const Remote*, Status> unreachable_;
  std::vector<Run> runs_;
  int64_t failures_ = 0;
  // Unavailable only if that is all that went wrong.
  StatusCode code_ = StatusCode::kUnavailable;
};

class Sync final : public Command {
 public:
  Sync()
      : Command("sync", "Deliver the data that is waiting in the spool",
                "It is safe to run this repeatedly, and during training.\n"
                "If a server has already acknowledged a run, the rest of the run goes to that "
                "server. Other runs\n"
                "go to the configured server or, if there is none, to the server that they were "
                "started with.") {
    Option("--spool", "DIR", &spool_,
           "The spool folder (default: the one that init uses) [TRACKD_SPOOL]");
  }

  Status Run() override {
    ASSIGN_OR_RETURN(const Settings settings, Settings::Load());
    Syncer::Options options{.project = settings.ChooseProject("")};
    if (settings.Find("server", server_)) {
      ASSIGN_OR_RETURN(options.configured, settings.ChooseDestination(server_));
    }
    if (const auto spool = settings.Find("spool", spool_);
        spool && spool->from == Setting::From::kProjectFile)
      options.spool_named_by = spool->source;
    ASSIGN_OR_RETURN(const Path folder, spool_.empty() ? settings.spool() : RealPath(spool_));
    if (!spool_.empty()) RETURN_IF_ERROR(Stat(folder).status());
    RunFolder::RemoveDebris(folder);
    ASSIGN_OR_RETURN(const std::vector<RunFolder> runs, RunFolder::List(folder));
    if (runs.empty()) PrintLine("nothing is waiting in " + folder.native());
    Syncer syncer(std::move(options));
    for (const RunFolder& run : runs) syncer.Open(run);
    return syncer.DeliverAll();
  }

 private:
  std::string spool_;
};

}  // namespace

void AddSync(Commands& commands) { commands.push_back(std::make_unique<Sync>()); }

}  // namespace trackd
