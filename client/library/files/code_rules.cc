#include "client/library/files/code_rules.h"

#include <algorithm>

#include "client/common/settings.h"

namespace trackd {
namespace {

using Verdict = IgnoreRules::Verdict;

// Both lists have the patterns of an ignore file, with spaces between them.
constexpr std::string_view kFilesOfTools =
    ".git .hg/ .svn/ __pycache__/ *.pyc .mypy_cache/ .pytest_cache/ .ruff_cache/ .tox/ "
    ".ipynb_checkpoints/ node_modules/ .keepsake/ mlruns/ *tfevents* **/.dvc/cache/ "
    ".trackd-replaced/";

constexpr std::string_view kFilesWithSecrets =
    // By their usual names. A folder called "token" is a package.
    "token !token/ token.txt token.json token.pickle *.token .token .*[-_]token .env .env.* *.env "
    ".envrc credentials credentials.* *[-_.]credentials.json secrets.* secrets/ .secrets* "
    "*_history "
    // Keys.
    ".ssh/ .gnupg/ id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p12 *.pfx *.ppk *.jks "
    "*.keytab "
    // Git, package registries and databases.
    ".netrc _netrc .git-credentials **/gh/hosts.yml .pypirc .npmrc **/pypoetry/auth.toml .pgpass "
    ".my.cnf .mylogin.cnf .htpasswd "
    // Clouds and clusters.
    ".aws/ .azure/ .oci/ **/.config/gcloud/ client_secret*.json service[-_]account*.json .kube/ "
    "kubeconfig *.kubeconfig .docker/ .dockercfg .terraformrc *.tfstate *.tfstate.backup "
    // Object stores.
    "s3cfg *.s3cfg .s3cfg* .boto .boto[-_.]* boto.cfg .gsutil/ rclone.conf *.rclone.conf "
    ".passwd-s3fs passwd-s3fs .mc/ .mcli/ .ossutilconfig .b2_account_info **/.dvc/config.local "
    "**/.dvc/tmp/ "
    // Machine learning services.
    ".huggingface/ stored_tokens hf_token hf_token.txt kaggle.json .kaggle/ .databrickscfg "
    ".modal.toml .comet.config clearml.conf .ngc/ **/.config/trackd/";

// Not kept in a static, whose first use a fork could interrupt.
const IgnoreRules& BuiltInRules() {
  thread_local const IgnoreRules kRules = [] {
    std::string lines = fmt::format("{} {}", kFilesOfTools, kFilesWithSecrets);
    std::ranges::replace(lines, ' ', '\n');
    IgnoreRules rules;
    rules.Add("", lines);
    return rules;
  }();
  return kRules;
}

bool IsEnvironmentOrStore(const Path& folder) {
  return Exists(folder / "pyvenv.cfg") || Exists(folder / "conda-meta") ||
         (Exists(folder / "metadata.db") && Exists(folder / "packs"));
}

// Whether `paths` has this one or, for a folder, one below it.
bool Lists(const std::set<std::string, std::less<>>& paths, const std::string& path,
           bool is_folder) {
  if (paths.contains(path)) return true;
  if (!is_folder) return false;
  const std::string prefix = path + "/";
  const auto next = paths.lower_bound(prefix);
  return next != paths.end() && next->starts_with(prefix);
}

}  // namespace

bool IsNoPartOfAProject(const SourceFile& file) {
  return BuiltInRules().Ignores(file.place, S_ISDIR(file.mode)) ||
         (S_ISDIR(file.mode) && IsEnvironmentOrStore(file.path));
}

CodeRules::CodeRules(const Path& root, std::vector<Path> excluded)
    : root_(root), excluded_(std::move(excluded)) {
  const Git git(root, root);
  ReadGitsOtherIgnoreFiles(git, "");
  Path folder = git.repository().value_or(root);
  ReadIgnoreFiles(folder, "");
  for (const Path& part : folder == root ? Path() : root.lexically_relative(folder)) {
    prefix_ += part.native() + "/";
    ReadIgnoreFiles(folder /= part, prefix_);
  }
  // Git lists nothing in a folder that it ignores as a whole, but the user has asked for this one.
  const bool listed =
      git.repository() && AskGit(git, prefix_) && !(tracked_.empty() && untracked_.empty());
  folders_[prefix_] = {.listed_by_git = listed, .needs_patterns = !listed};
}

bool CodeRules::Takes(const SourceFile& file) {
  const bool is_folder = S_ISDIR(file.mode);
  const std::string path = prefix_ + file.place;
  const Verdict own = trackd_patterns_.Judge(path, is_folder);
  if (own == Verdict::kIgnored) return false;

  Folder parent = folders_.at(path.substr(0, path.rfind('/') + 1));
  const bool ignored = parent.takes_only_tracked || IsIgnoredByGit(path, is_folder, parent);
  const bool is_foreign = std::ranges::count(excluded_, Path(file.path)) > 0 ||
                          (is_folder && IsEnvironmentOrStore(file.path));
  const bool may_be_taken_back =
      own == Verdict::kTaken && !parent.takes_only_tracked;  // By a wildcard.
  // A list like "*", "!*.json" must not take in "kaggle.json".
  const bool takes_untracked =
      !is_foreign && (own == Verdict::kTakenByName || (!BuiltInRules().Ignores(path, is_folder) &&
                                                       (!ignored || may_be_taken_back)));
  if (!takes_untracked && !Lists(tracked_, path, is_folder)) return false;
  if (!is_folder) return true;

  parent.takes_only_tracked = !takes_untracked;
  // Git has not looked into a folder that is taken back.
  Enter(file.path, path + "/", takes_untracked && ignored ? Folder() : parent);
  return true;
}

bool CodeRules::TakesChangesOf(std::string_view path) const {
  if (!path.starts_with(prefix_)) return false;
  // After `git rm --cached .env`, the changes would have all of that file.
  const bool is_tracked = tracked_.contains(path);
  const auto takes = [&](std::string_view part, bool is_folder) {
    const Verdict own = trackd_patterns_.Judge(part, is_folder);
    if (own == Verdict::kIgnored) return false;
    if (is_tracked || own == Verdict::kTakenByName) return true;
    return !BuiltInRules().Ignores(part, is_folder) &&
           (own == Verdict::kTaken || !git_patterns_.Ignores(part, is_folder));
  };
  for (size_t slash = path.find('/', prefix_.size()); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    if (!takes(path.substr(0, slash), /*is_folder=*/true)) return false;
  }
  return takes(path, /*is_folder=*/false);
}

bool CodeRules::AskGit(const Git& git, const std::string& prefix) {
  const auto add = [&](const StatusOr<std::vector<std::string>>& listed, Paths& paths) {
    is_slow_to_list_ |= absl::IsDeadlineExceeded(listed.status());
    if (!listed.ok()) return listed.status();
    for (const std::string& path : *listed) paths.insert(prefix + path);
    return OkStatus();
  };
  const Status tracked = add(git.ListTracked(), tracked_);
  git_status_.Update(tracked);
  // It may take long over a data set, which the patterns pass by.
  return tracked.ok() && !is_slow_to_list_ && add(git.ListUntracked(), untracked_).ok();
}

void CodeRules::ReadGitsOtherIgnoreFiles(const Git& git, const std::string& prefix) {
  const Path users =
      git.FindUsersIgnoreFile().value_or(ConfigFolder().value_or("").parent_path() / "git/ignore");
  git_patterns_.Add(prefix, ReadTextFile(users).value_or(""));
  if (!git.repository()) return;
  const Path repositorys =
      git.FindRepositorysIgnoreFile().value_or(*git.repository() / ".git/info/exclude");
  git_patterns_.Add(prefix, ReadTextFile(repositorys).value_or(""));
}

void CodeRules::ReadIgnoreFiles(const Path& folder, const std::string& prefix) {
  git_patterns_.Add(prefix, ReadTextFile(folder / ".gitignore").value_or(""));
  trackd_patterns_.Add(prefix, ReadTextFile(folder / ".trackdignore").value_or(""));
}

void CodeRules::Enter(const Path& path, const std::string& prefix, Folder folder) {
  if (Exists(path / ".git")) {
    // A submodule or a nested repository. Its git knows nothing of the ignore files around it.
    folder.needs_patterns = true;
    folder.listed_by_git = false;
    if (!absl::IsDeadlineExceeded(git_status_)) {
      const Git git(path, root_);
      ReadGitsOtherIgnoreFiles(git, prefix);
      folder.listed_by_git = AskGit(git, prefix);
    }
  }
  ReadIgnoreFiles(path, prefix);
  folders_[prefix] = folder;
}

bool CodeRules::IsIgnoredByGit(const std::string& path, bool is_folder,
                               const Folder& parent) const {
  const bool listed = parent.listed_by_git && Lists(untracked_, path, is_folder);
  if (listed && !parent.needs_patterns) return false;
  // A folder in which git lists nothing may still have a file that .trackdignore takes back.
  if (parent.listed_by_git && !listed && !is_folder) return true;
  return git_patterns_.Ignores(path, is_folder);
}

}  // namespace trackd
