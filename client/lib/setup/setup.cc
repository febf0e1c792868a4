#include "client/lib/setup/setup.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "client/lib/setup/launcher.h"
#include "client/spool/folder_id.h"
#include "client/spool/known_secrets.h"
#include "client/spool/spool.h"
#include "storage/base/home.h"
#include "storage/base/id.h"
#include "storage/base/names.h"
#include "storage/base/text.h"
#include "storage/secrets/blanking.h"

namespace trackd {
namespace {

constexpr size_t kMaxParamsBytes = 8 << 20;

std::vector<std::string> CommandWords() {
  const std::string line = ReadFile("/proc/self/cmdline").value_or("");
  const std::vector<std::string_view> words = Split(line, '\0');
  return {words.begin(), words.end() - 1};
}

// Those of its command line and its environment.
void RememberSecretsOfProcess() {
  Blanker blanker;
  blanker.Command(CommandWords());
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const size_t sign = variable.find('=');
    blanker.Value(variable.substr(0, sign), std::string(variable.substr(sign + 1)));
  }
  RememberSecrets(blanker.found());
}

// Counts the experiments that this process has begun under one name, so that those of a loop stay
// apart while each still joins its fellows on the other ranks.
int NextOrdinal(const std::string& name) {
  struct Begun {
    std::string name;
    const Begun* previous;
  };
  // No lock, which a fork could leave held.
  static std::atomic<const Begun*> last;
  auto* begun = new Begun{name, last};
  while (!last.compare_exchange_weak(begun->previous, begun)) {
  }
  int ordinal = 0;
  for (const Begun* other = begun->previous; other != nullptr; other = other->previous) {
    ordinal += other->name == name ? 1 : 0;
  }
  return ordinal;
}

// Inside `track run`, joins its experiment unless told to go elsewhere. Only a process's first
// `init` does, or the trials of a sweep would supersede each other.
bool JoinEnclosingRun(const InitOptions& options, const Launch& launch, Setup& setup) {
  const std::optional<std::string> folder = GetEnv(kEnclosingRunVariable);
  if (!folder || !options.server.empty()) return false;
  StatusOr<RunManifest> enclosing = LoadManifest<RunManifest>(RunFolder(*folder).manifest());
  if (!enclosing.ok()) return false;
  if (!options.id.empty()) {
    setup.stores_console &= options.id != enclosing->experiment_id;
    return false;
  }
  if (!options.key.empty() && options.key != enclosing->key) {
    setup.warnings.push_back(fmt::format(
        "the console output goes to another experiment; to have it here, give `track run` --key {}",
        ShellQuoted(options.key)));
    return false;
  }
  if (NextOrdinal(*folder) > 0) return false;
  enclosing->logs_path = setup.run.logs_path;
  enclosing->offline = setup.run.offline;
  enclosing->params.clear();
  enclosing->system_interval = 0;  // Its agent measures all its processes.
  setup.stores_console = false;
  setup.run = *std::move(enclosing);
  setup.may_resume = !setup.run.key.empty() || launch.restarted;
  return true;
}

Status ResolveIdentity(const InitOptions& options, const Settings& settings, const Launch& launch,
                       Setup& setup) {
  RunManifest& run = setup.run;
  run.name = Blanker().Prose(options.name);
  const std::optional<Setting> key = settings.Find("key", options.key);
  run.key = key ? key->value : "";
  run.project = settings.ChooseProject(options.project);
  RETURN_IF_ERROR(CheckLabel("the name", run.name));
  RETURN_IF_ERROR(CheckLabel("the key", run.key));
  RETURN_IF_ERROR(CheckLabel("the project", run.project));
  setup.may_resume = !run.key.empty() || launch.restarted;
  if (!run.key.empty()) {
    run.experiment_id = DerivedId({"key", run.project, run.key});
    return OkStatus();
  }
  if (!options.id.empty()) {
    if (!IsId(options.id))
      return Invalid("the id is {}; give all 32 digits of an experiment's", Quoted(options.id));
    run.experiment_id = options.id;
    setup.may_resume = true;
    return OkStatus();
  }
  run.job = launch.job.empty() ? launch.group : launch.job;
  if (!launch.group.empty()) {
    run.experiment_id =
        DerivedId({"launch", run.project, run.name, launch.group, ScriptOf(CommandWords()),
                   std::to_string(NextOrdinal(run.name))});
    return OkStatus();
  }
  run.experiment_id = RandomId();
  if (launch.rank > 0) {
    setup.warnings.push_back(fmt::format(
        "rank {} has an experiment of its own, because its launcher gives the ranks no common "
        "identity; set TRACKD_KEY to join them",
        launch.rank));
  }
  return OkStatus();
}

Status ResolveWriter(const InitOptions& options, const Launch& launch, Setup& setup) {
  WriterManifest& writer = setup.writer;
  writer.id = RandomId();
  writer.rank = options.rank.value_or(launch.rank);
  writer.world_size =
      options.world_size.value_or(writer.rank < launch.world_size ? launch.world_size : 0);
  RETURN_IF_ERROR(CheckRank(writer.rank, writer.world_size));
  writer.host = HostName();
  writer.process = ProcessId::Of(getpid());
  writer.user = UserName();
  writer.command = ShellCommand(Blanker(KnownSecrets()).Command(CommandWords()));
  writer.started_at = WallTime();
  writer.launch = launch.restart_scope;
  writer.restart_count = launch.restart_count;
  if (!setup.run.logs_path.empty()) writer.logs_folder_id = FolderId(setup.run.logs_path);
  return OkStatus();
}

Status ResolvePaths(const InitOptions& options, Setup& setup) {
  std::error_code ignored;
  if (!options.path.empty()) {
    setup.root = RealPath(ExpandHome(options.path));
    if (!is_directory(setup.root, ignored)) {
      return Invalid("path is {}, which is no folder; give the project's folder",
                     Quoted(options.path.native()));
    }
  }
  if (options.logs_path.empty()) return OkStatus();
  setup.run.logs_path = RealPath(ExpandHome(options.logs_path));
  if (options.logs_path.native().find("://") != std::string::npos ||
      (Exists(setup.run.logs_path) && !is_directory(Path(setup.run.logs_path), ignored))) {
    return Invalid(
        "logs_path is {}, which is no folder on this machine; give the one that holds "
        "the event files",
        Quoted(options.logs_path.native()));
  }
  return OkStatus();
}

Status ResolveCheckpointing(const InitOptions& options, Setup& setup) {
  if (options.keep_best.value_or(0) < 0 || options.keep_last.value_or(0) < 0)
    return Invalid("keep_best and keep_last cannot be negative");
  setup.run.keep_best = options.keep_best.value_or(-1);
  setup.run.keep_last = options.keep_last.value_or(-1);
  setup.run.start_from = ToUtf8(options.start_from);
  return OkStatus();
}

Status TakeSettings(const InitOptions& options, const Settings& settings, Setup& setup) {
  ASSIGN_OR_RETURN(setup.run.destination, settings.ChooseDestination(options.server));
  ASSIGN_OR_RETURN(setup.spool, settings.spool());
  setup.spool_limit = settings.spool_limit();
  setup.code_limit = settings.code_limit();
  setup.exit_timeout = settings.exit_timeout();
  setup.stores_console = settings.console();
  setup.run.exit_timeout = setup.exit_timeout.count();
  setup.run.offline = settings.offline();
  if (options.system_metrics) setup.run.system_interval = settings.system_interval().count();
  return OkStatus();
}

}  // namespace

std::map<std::string, std::string> EncodeParams(const Params& params,
                                                std::vector<std::string>& refusals) {
  std::map<std::string, std::string> encoded;
  size_t total = 0;
  Blanker finder;
  for (const auto& [name, param] : params) {
    Status valid = CheckParam(name, param.json());
    const size_t size = name.size() + param.json().size();
    if (valid.ok() && total + size > kMaxParamsBytes) {
      valid = Invalid("with param {}, the params have more than {}; log the large ones as files",
                      Quoted(name), HumanSize(kMaxParamsBytes));
    }
    if (valid.ok()) {
      encoded[name] = finder.Json(name, param.json());
      total += size;
    } else {
      refusals.push_back("not stored: " + Message(valid));
    }
  }
  // One param's secret may be part of another, under a harmless name.
  RememberSecrets(finder.found());
  if (Blanker blanker(KnownSecrets()); !KnownSecrets().empty()) {
    for (auto& [name, json] : encoded) json = blanker.Json(name, json);
  }
  return encoded;
}

std::string ScriptOf(const std::vector<std::string>& words) {
  if (words.empty() || !Path(words.front()).filename().native().starts_with("python")) return "";
  const auto script = std::find_if(words.begin() + 1, words.end(),
                                   [](const std::string& word) { return !word.starts_with('-'); });
  return script == words.end() ? "" : *script;
}

StatusOr<Setup> ResolveSetup(const InitOptions& options) {
  Setup setup;
  RETURN_IF_ERROR(ResolvePaths(options, setup));
  ASSIGN_OR_RETURN(const Settings settings, Settings::Load(setup.root.empty() ? "." : setup.root));
  RETURN_IF_ERROR(TakeSettings(options, settings, setup));
  // Before the command line is recorded, which may have a param's secret under a short option.
  RememberSecretsOfProcess();
  std::map<std::string, std::string> params = EncodeParams(options.params, setup.warnings);
  const StatusOr<Path> program = options.track_program.empty()
                                     ? FindProgram("track")
                                     : RealPath(ExpandHome(options.track_program));
  if (!setup.run.offline) RETURN_IF_ERROR(program.status());
  setup.track_program = program.value_or("");
  ASSIGN_OR_RETURN(const Launch launch, DetectLaunch());
  RETURN_IF_ERROR(ResolveWriter(options, launch, setup));
  if (!JoinEnclosingRun(options, launch, setup))
    RETURN_IF_ERROR(ResolveIdentity(options, settings, launch, setup));
  RETURN_IF_ERROR(ResolveCheckpointing(options, setup));
  setup.run.params.merge(params);
  setup.run.renumber_steps |= options.renumber_steps;
  return setup;
}

}  // namespace trackd
