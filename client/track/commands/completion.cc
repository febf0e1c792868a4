#include "client/track/commands/completion.h"

#include <unistd.h>

#include <algorithm>
#include <set>

namespace trackd {
namespace {

constexpr int64_t kExperimentsOffered = 500;
// Nobody waits longer at a Tab.
constexpr unsigned kPatienceSeconds = 2;

constexpr std::string_view kBash = R"sh(_track() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    COMPREPLY+=("$(printf %q "$line")")
  done < <(track __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _track track
)sh";

constexpr std::string_view kZsh = R"sh(#compdef track
_track() {
  local -a found
  found=(${(f)"$(track __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (($#found)); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _track ]]; then _track "$@"; else compdef _track track; fi
)sh";

constexpr std::string_view kFish = R"sh(function __track_complete
    set -l current (commandline -ct)
    set -l found (track __complete (commandline -opc)[2..] "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c track -f -a '(__track_complete)'
)sh";

class Completion final : public Command {
 public:
  Completion()
      : Command("completion", "Print a shell completion script",
                "Add the line for your shell to its startup file:\n"
                "bash:  eval \"$(track completion bash)\"   in ~/.bashrc\n"
                "zsh:   eval \"$(track completion zsh)\"    in ~/.zshrc, after compinit\n"
                "fish:  track completion fish | source    in config.fish") {
    Operand("SHELL", &shell_, "bash, zsh or fish");
  }

  Status Run() override {
    const std::map<std::string, std::string_view> scripts = {
        {"bash", kBash}, {"zsh", kZsh}, {"fish", kFish}};
    if (!scripts.contains(shell_))
      return Invalid("there is no completion for {}; give bash, zsh or fish", Quoted(shell_));
    fmt::print("{}", scripts.at(shell_));
    return OkStatus();
  }

  // Names of experiments, projects, or one experiment's tags.
  StatusOr<std::set<std::string>> Ask(const std::string& what,
                                      const std::map<std::string, std::string>& given) {
    alarm(kPatienceSeconds);
    if (given.contains("--server")) server_ = given.at("--server");
    if (given.contains("-p,--project")) project_ = given.at("-p,--project");
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    std::set<std::string> found;
    if (what == "TAG") {
      ASSIGN_OR_RETURN(const auto listed, finder.List({.limit = 20}));
      ASSIGN_OR_RETURN(const auto experiments,
                       given.contains("EXP")
                           ? finder.Choose({given.at("EXP")}, {})
                           : std::vector(listed.experiments().begin(), listed.experiments().end()));
      for (const v1::Experiment& experiment : experiments) {
        for (const v1::Metric& metric : experiment.metrics()) found.insert(metric.tag());
      }
      return found;
    }
    ASSIGN_OR_RETURN(const auto listed,
                     finder.List({.limit = kExperimentsOffered, .with_details = false}));
    for (const v1::Experiment& experiment : listed.experiments())
      found.insert(what == "PROJECT" ? experiment.project() : experiment.name());
    return found;
  }

 private:
  std::string shell_;
};

// Null unless `word` is an option that takes a value.
const Command::Parameter* OptionWithValue(const Command& command, const std::string& word) {
  for (const Command::Parameter& parameter : command.parameters()) {
    if (!parameter.type.empty() && std::ranges::count(Split(parameter.names, ','), word) > 0)
      return &parameter;
  }
  return nullptr;
}

StatusOr<std::set<std::string>> Candidates(const Command& command,
                                           std::span<const std::string> before,
                                           const std::string& word) {
  std::vector<const Command::Parameter*> operands;
  std::set<std::string> options = {"--help"};
  for (const Command::Parameter& parameter : command.parameters()) {
    if (parameter.is_operand()) operands.push_back(&parameter);
    if (!parameter.is_operand()) options.emplace(Split(parameter.names, ',').back());
  }
  std::map<std::string, std::string> given;
  const Command::Parameter* pending = nullptr;
  size_t next = 0;
  for (const std::string& earlier : before) {
    if (earlier == "--") return std::set<std::string>();
    if (pending != nullptr) {
      given[std::exchange(pending, nullptr)->names] = earlier;
    } else if (earlier.starts_with('-')) {
      pending = OptionWithValue(command, earlier);
    } else if (next < operands.size()) {
      given[operands[next]->names] = earlier;
      if (!std::holds_alternative<std::vector<std::string>*>(operands[next]->target)) ++next;
    }
  }
  if (pending != nullptr)
    return pending->names == "-p,--project" ? Completion().Ask("PROJECT", given)
                                            : std::set<std::string>();
  if (word.starts_with('-')) return options;
  const std::string wanted = next < operands.size() ? operands[next]->names : "";
  if (wanted == "SHELL") return std::set<std::string>{"bash", "fish", "zsh"};
  return wanted == "TAG" || wanted.starts_with("EXP") ? Completion().Ask(wanted, given)
                                                      : std::set<std::string>();
}

}  // namespace

void AddCompletion(Commands& commands) { commands.push_back(std::make_unique<Completion>()); }

Status Complete(const Commands& commands, const std::vector<std::string>& words) {
  if (words.empty()) return OkStatus();
  std::set<std::string> candidates;
  for (const auto& command : commands) {
    if (words.size() == 1) {
      candidates.insert(command->name());
    } else if (command->name() == words.front()) {
      ASSIGN_OR_RETURN(
          candidates,
          Candidates(*command, std::span(words).subspan(1, words.size() - 2), words.back()));
    }
  }
  for (const std::string& candidate : candidates) {
    if (candidate.starts_with(words.back()) && Printable(candidate) == candidate)
      fmt::print("{}\n", candidate);
  }
  return OkStatus();
}

}  // namespace trackd
