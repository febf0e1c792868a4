#include "client/track/commands/command.h"

namespace trackd {

Command::Command(std::string name, std::string summary, std::string details)
    : name_(std::move(name)), summary_(std::move(summary)), details_(std::move(details)) {
  Option("--server", "ADDRESS", &server_,
         "The server: [tls://]HOST:PORT, unix:PATH or embedded [TRACKD_SERVER]");
}

void Command::TakeExperiment(std::string* reference) {
  Operand("EXP", reference, "An experiment's name, key or id prefix");
  TakeProject();
}

void Command::TakeChoice(std::vector<std::string>* references, std::vector<std::string>* filters,
                         const char* by_default) {
  Operand("EXP", references, fmt::format("Names, keys or id prefixes (default: {})", by_default),
          /*required=*/false);
  TakeFilters(filters);
}

void Command::TakeFilters(std::vector<std::string>* filters) {
  Option("-f,--filter", "FILTER", filters,
         "A filter, such as 'loss < 0.2'; if repeated, all must match");
  TakeProject();
}

void Command::TakeGrouping(std::vector<std::string>* fields, std::string help) {
  Option("-g,--group-by", "FIELD", fields, std::move(help) + "; may be repeated");
}

void Command::TakeProject() {
  Option("-p,--project", "NAME", &project_, "Look only in this project [TRACKD_PROJECT]");
}

void Command::TakeNewProject() {
  Option("-p,--project", "NAME", &project_,
         "The project (default: this git repository or folder) [TRACKD_PROJECT]");
}

StatusOr<Finder> Command::Connect() {
  ASSIGN_OR_RETURN(const Settings settings, Settings::Load());
  if (!remote_) {
    ASSIGN_OR_RETURN(Destination destination, settings.ChooseDestination(server_));
    remote_.emplace(std::move(destination));
  }
  return Finder(*remote_, settings.Find("project", project_).value_or(Setting()).value, reporter_,
                settings.ChooseProject(""));
}

StatusOr<Finder> Command::ConnectToChange() {
  ASSIGN_OR_RETURN(const Finder finder, Connect());
  return finder.Strict();
}

std::vector<std::string> SplitFields(const std::vector<std::string>& given) {
  std::vector<std::string> fields;
  for (const std::string& text : given) {
    // A comma between quotes is part of a name.
    const bool has_quotes = text.find_first_of("\"'") != std::string::npos;
    for (const std::string_view field :
         has_quotes ? std::vector<std::string_view>{text} : Split(text, ','))
      fields.emplace_back(field);
  }
  return fields;
}

void PrintJson(const Param& value) { fmt::print("{}\n", value.json()); }

}  // namespace trackd
