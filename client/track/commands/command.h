#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/track/query/finder.h"
#include "client/track/remote/remote.h"
#include "client/track/terminal/terminal.h"
#include "trackd/param.h"

namespace trackd {

// A command of `track`, with its parameters. It prints data on standard output, and everything else
// on standard error.
class Command {
 public:
  struct Parameter {
    // "-f,--filter", or an operand's name in capitals.
    std::string names;
    // What an option's value is called.
    std::string type;
    std::string help;
    std::variant<bool*, std::string*, std::optional<std::string>*, std::optional<int32_t>*,
                 std::optional<int64_t>*, std::optional<double>*, std::vector<std::string>*>
        target;
    bool required = false;

    bool is_operand() const { return !names.starts_with('-'); }
  };
  using Target = decltype(Parameter::target);

  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual Status Run() = 0;

  const std::string& name() const { return name_; }
  const std::string& summary() const { return summary_; }
  const std::string& details() const { return details_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }

  // Where the words after "--" go, unparsed; null if the command starts no other program.
  virtual std::vector<std::string>* passed_on() { return nullptr; }

 protected:
  Command(std::string name, std::string summary, std::string details);

  void Operand(std::string name, Target target, std::string help, bool required = true) {
    parameters_.push_back({std::move(name), "", std::move(help), target, required});
  }
  void Option(std::string names, std::string type, Target target, std::string help) {
    parameters_.push_back({std::move(names), std::move(type), std::move(help), target});
  }
  void Flag(std::string names, bool* target, std::string help) {
    Option(std::move(names), "", target, std::move(help));
  }

  // The parameters that several commands share.
  void TakeExperiment(std::string* reference);
  void TakeChoice(std::vector<std::string>* references, std::vector<std::string>* filters,
                  const char* by_default);
  void TakeFilters(std::vector<std::string>* filters);
  void TakeGrouping(std::vector<std::string>* fields, std::string help);
  void TakeProject();
  void TakeNewProject();
  void TakeJson() { Flag("--json", &json_, "Print JSON"); }

  // The finder lasts as long as the command.
  StatusOr<Finder> Connect();
  // For a command that changes what it finds.
  StatusOr<Finder> ConnectToChange();

  // If these are empty, the environment or trackd.toml decides.
  std::string server_;
  std::string project_;
  bool json_ = false;
  TerminalReporter reporter_;

 private:
  const std::string name_;
  const std::string summary_;
  const std::string details_;
  std::vector<Parameter> parameters_;
  std::optional<Remote> remote_;
};

using Commands = std::vector<std::unique_ptr<Command>>;

// The fields that --group-by was given, which may have commas between them.
std::vector<std::string> SplitFields(const std::vector<std::string>& given);

void PrintJson(const Param& value);

}  // namespace trackd
