#include <absl/strings/ascii.h>
#include <termios.h>

#include <iostream>
#include <memory>
#include <optional>
#include <string>

#include "base/address.h"
#include "base/file.h"
#include "base/text.h"
#include "base/token.h"
#include "client/common/config_file.h"
#include "client/common/settings.h"
#include "client/track/commands/command.h"
#include "client/track/commands/commands.h"
#include "client/track/query/finder.h"
#include "client/track/remote/credentials.h"
#include "client/track/remote/remote.h"
#include "client/track/terminal/terminal.h"
#include "trackd/param.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

// From standard input, since arguments are there for every user to see.
std::string ReadToken(const std::string& address) {
  termios before{};
  const bool asks = tcgetattr(STDIN_FILENO, &before) == 0;
  if (asks) {
    termios silent = before;
    silent.c_lflag &= ~static_cast<tcflag_t>(ECHO);
    tcsetattr(STDIN_FILENO, TCSANOW, &silent);
    fmt::print(stderr, "Token for {}: ", Printable(address));
  }
  std::string token;
  std::getline(std::cin, token);
  if (asks) {
    tcsetattr(STDIN_FILENO, TCSANOW, &before);
    fmt::print(stderr, "\n");
  }
  return token;
}

StatusOr<Destination> ChooseServer(const std::string& address) {
  if (FindToken(address) != std::string::npos)
    return Invalid("give the server's address; the token is read from standard input");
  ASSIGN_OR_RETURN(Destination destination, ChooseDestination(address));
  if (destination.address.empty())
    return Invalid(
        "give the server's address, such as tls://tracker:7878; the embedded server needs no "
        "login");
  return destination;
}

class Login final : public Command {
 public:
  Login()
      : Command("login", "Store a token for a server",
                "It prompts for the token, or reads it from standard input. The token is stored in "
                "a file that\n"
                "only you can read.\n"
                "Example: track login tls://tracker:7878 --ca ca.crt") {
    Operand("ADDRESS", &address_, "The server's address (default: the configured server)",
            /*required=*/false);
    Option("--ca", "FILE", &authority_,
           "The CA certificate, if the server uses a private authority");
    Option("--cert", "FILE", &certificate_, "Your client certificate, if the server requires one");
    Option("--cert-key", "FILE", &certificate_key_, "The private key of your client certificate");
  }

  Status Run() override {
    ASSIGN_OR_RETURN(const Destination destination,
                     ChooseServer(address_.empty() ? server_ : address_));
    ASSIGN_OR_RETURN(const Credentials credentials, Gather(destination));
    ASSIGN_OR_RETURN(const v1::HelloResponse hello, Remote(destination, credentials).Hello({}));
    ASSIGN_OR_RETURN(const Path folder, SaveCredentials(destination.address, credentials));
    PrintLine(hello.token_name().empty()
                  ? destination.Describe() + " needs no token"
                  : fmt::format("logged in to {} as {}", destination.address, TokenText(hello)));
    Note("saved in " + folder.native());
    if (GetEnv("TRACKD_TOKEN") || !destination.token_file.empty())
      Note("TRACKD_TOKEN or a token file is set, and takes precedence over this login");
    return MakeDefault(destination.address);
  }

 private:
  StatusOr<Credentials> Gather(Destination destination) const {
    if (!destination.uses_tls() && !(authority_ + certificate_).empty())
      return Invalid("certificates are for TLS; write {}{}", kTlsPrefix, destination.address);
    if (!authority_.empty()) destination.authority = authority_;
    if (!certificate_.empty()) destination.certificate = certificate_;
    if (!certificate_key_.empty()) destination.certificate_key = certificate_key_;
    const bool is_stranger = IsStranger(destination);
    if (is_stranger) Note(destination.named_only_by + " names the server");
    const std::string token = ReadToken(destination.address);
    // From now on it would get TRACKD_TOKEN, which an empty input must not bring about.
    if (is_stranger && (absl::StripAsciiWhitespace(token).empty() || !certificate_.empty()))
      return Invalid("if you trust the server, give its address: track login {}",
                     ShellQuoted(destination.address));
    // The certificates of an earlier login stay.
    ASSIGN_OR_RETURN(Credentials credentials, FindCredentials(destination));
    if (!token.empty()) credentials.token = token;
    RETURN_IF_ERROR(CheckCredentials(credentials));
    return credentials;
  }

  static Status MakeDefault(const std::string& address) {
    ASSIGN_OR_RETURN(const Settings settings, Settings::Load());
    if (settings.ChooseDestination("").value_or(Destination()).address == address)
      return OkStatus();
    ASSIGN_OR_RETURN(const Path folder, ConfigFolder());
    const Path file = folder / kConfigFileName;
    if (settings.Find("server") || Exists(file)) {
      Note(fmt::format("to use it, set TRACKD_SERVER={}, or server in a trackd.toml",
                       ShellQuoted(address)));
      return OkStatus();
    }
    RETURN_IF_ERROR(ReplaceFile(file, fmt::format("server = {}\n", Param(address).json()),
                                Durability::kPowerCut));
    Note(
        fmt::format("it is now your default server, as set in {}; to use the embedded server, give "
                    "`--server {}`",
                    file.native(), kEmbeddedServerName));
    return OkStatus();
  }

  std::string address_;
  std::string authority_;
  std::string certificate_;
  std::string certificate_key_;
};

class Logout final : public Command {
 public:
  Logout()
      : Command("logout", "Remove the stored token and certificates for a server",
                "The token stays valid until the server's operator revokes it.") {
    Operand("ADDRESS", &address_, "The server's address (default: the configured server)",
            /*required=*/false);
  }

  Status Run() override {
    ASSIGN_OR_RETURN(const Destination destination,
                     ChooseServer(address_.empty() ? server_ : address_));
    RETURN_IF_ERROR(RemoveCredentials(destination.address));
    PrintLine("logged out of " + destination.address);
    return OkStatus();
  }

 private:
  std::string address_;
};

}  // namespace

void AddLogin(Commands& commands) {
  commands.push_back(std::make_unique<Login>());
  commands.push_back(std::make_unique<Logout>());
}

}  // namespace trackd
