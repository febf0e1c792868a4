#include "client/library/writing/provenance.h"

#include "base/token.h"
#include "client/library/files/code_files.h"
#include "client/library/files/file_copy.h"
#include "client/library/files/git_state.h"

namespace trackd {
namespace {

// Returns the uncommitted changes, if there are rules for them.
StatusOr<GitDiff> RecordGit(const Path& folder, const std::optional<CodeRules>& rules,
                            ProvenanceManifest& manifest) {
  const Git git(folder, folder);
  if (!git.repository()) return GitDiff();
  ASSIGN_OR_RETURN(GitState state, git.ReadState());
  manifest.git_commit = state.commit;
  manifest.git_branch = state.branch;
  manifest.git_dirty = !state.changed.empty();
  if (!state.changes_known)
    return MakeError(StatusCode::kDeadlineExceeded,
                     "git is too slow to tell whether there are uncommitted changes");
  if (!rules || state.commit.empty()) return GitDiff();
  std::erase_if(state.changed,
                [&](const std::string& path) { return !rules->TakesChangesOf(path); });
  return git.ReadDiff(state.changed);
}

// A job's script may well hold a token.
Status CopyWithoutTokens(const SourceFile& file, const Path& below) {
  if (!S_ISREG(file.mode)) return CopySourceFile(file, below);
  ASSIGN_OR_RETURN(std::string content, ReadFile(file.path));
  RETURN_IF_ERROR(CheckFileSizeLimit(below / file.place, std::ssize(content)));
  ASSIGN_OR_RETURN(const File copy, File::Open(below / file.place, O_WRONLY | O_CREAT | O_EXCL));
  fchmod(copy.fd(), (file.mode & ACCESSPERMS) | S_IRUSR);
  return copy.Write(0, WithoutTokens(std::move(content)));
}

Status Fill(const Staged& staged, const std::vector<SourceFile>& code, const std::string& diff,
            const ProvenanceManifest& manifest) {
  RETURN_IF_ERROR(staged.Create());
  if (manifest.has_code) RETURN_IF_ERROR(MakeDirectories(staged.files()));
  for (const SourceFile& file : code) {
    Status copied = CopyWithoutTokens(file, staged.files());
    if (!absl::IsNotFound(copied)) RETURN_IF_ERROR(copied);  // An editor's files come and go.
  }
  if (manifest.has_diff) {
    RETURN_IF_ERROR(MakeDirectories(staged.diff()));
    RETURN_IF_ERROR(CheckFileSizeLimit(staged.diff(), std::ssize(diff)));
    RETURN_IF_ERROR(
        ReplaceFile(staged.diff() / "uncommitted.diff", WithoutTokens(diff), Durability::kProcess));
  }
  return SaveManifest(staged.provenance(), manifest);
}

}  // namespace

std::vector<std::string> StageProvenance(const Setup& setup, ProcessWriter& writer) {
  std::vector<std::string> losses;
  ProvenanceManifest manifest;
  std::optional<CodeRules> rules;
  std::vector<SourceFile> code;
  if (!setup.root.empty()) {
    rules.emplace(setup.root, std::vector<Path>{setup.spool, setup.run.logs_path,
                                                setup.run.destination.embedded_data});
    StatusOr<std::vector<SourceFile>> listed =
        ListCodeFiles(setup.root, *rules, setup.code_limit, losses);
    manifest.has_code = listed.ok();
    if (listed.ok()) {
      code = *std::move(listed);
    } else {
      rules.reset();  // It has not read every ignore file.
      losses.push_back(fmt::format("there is no snapshot of {}: {}", setup.root.native(),
                                   Message(listed.status())));
    }
  }
  StatusOr<GitDiff> recorded = RecordGit(setup.start_folder, rules, manifest);
  // Whoever asked for no snapshot is not troubled with git's absence.
  if (rules && !rules->git_status().ok()) {
    losses.push_back(
        fmt::format("the git state is not recorded in full, and only the ignore files decide what "
                    "is in the code snapshot: {}",
                    Message(rules->git_status())));
  } else if (rules && !recorded.ok()) {
    losses.push_back("the git state is not recorded in full: " + Message(recorded.status()));
  }
  const GitDiff diff = std::move(recorded).value_or(GitDiff());
  if (diff.lacks_binary_files)
    losses.emplace_back(
        "the uncommitted changes of binary files are too large to record; commit those files, or "
        "list them in .trackdignore");
  manifest.has_diff = !diff.patch.empty();
  if (!manifest.has_code && manifest.git_commit.empty()) return losses;

  const Staged staged = writer.NextStaged(RoomFor(code));
  if (const Status status = Fill(staged, code, diff.patch, manifest); !status.ok()) {
    RemoveAll(staged.folder).IgnoreError();
    losses.push_back("the code is not recorded: " + Message(status));
  }
  return losses;
}

}  // namespace trackd
