#pragma once

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <string>
#include <string_view>

#include "base/status.h"

namespace trackd {

// Generates a program's manual page, in roff, from the definitions in its command-line parser.

namespace manual {

inline std::string Escaped(std::string_view text) {
  std::string out = "\\&";
  for (const char c : text) {
    if (c == '\\')
      out += "\\e";
    else if (c == '-')
      out += "\\-";
    else if (c == '\'')
      out += "\\(aq";
    else if (c == '\n')
      out += "\n.br\n\\&";
    else
      out += c;
  }
  return out + "\n";
}

inline std::string Options(const CLI::App& app) {
  std::string out;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty() || option == app.get_help_ptr()) continue;
    const bool has_value = option->nonpositional() && option->get_expected_min() > 0;
    out += ".TP\n.B " +
           Escaped(option->get_name(option->get_positional(), true) +
                   (has_value ? " " + option->get_type_name() : "")) +
           Escaped(option->get_description());
  }
  return app.get_footer().empty() ? out : out + ".PP\n" + Escaped(app.get_footer());
}

inline std::string Commands(const CLI::App& app, const std::string& name) {
  std::string out;
  for (const CLI::App* command : app.get_subcommands({})) {
    const std::string full_name = name + " " + command->get_name();
    out += ".SS " + Escaped(full_name) + Escaped(command->get_description()) + Options(*command) +
           Commands(*command, full_name);
  }
  return out;
}

}  // namespace manual

inline std::string ManualPage(const CLI::App& app) {
  return fmt::format(".TH {0} 1 \"\" \"trackd " TRACKD_VERSION
                     "\"\n.SH NAME\n{0} \\- {1}\n.SH SYNOPSIS\n.B {0}\n[COMMAND] [OPTIONS]\n.SH "
                     "OPTIONS\n{2}.SH COMMANDS\n{3}",
                     app.get_name(), app.get_description(), manual::Options(app),
                     manual::Commands(app, app.get_name()));
}

}  // namespace trackd
