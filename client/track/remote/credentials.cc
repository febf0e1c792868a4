#include "client/track/remote/credentials.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "storage/formats/chunks/digest.h"

namespace trackd {
namespace {

struct Part {
  std::string Credentials::* content;
  std::string Destination::* file;
  const char* saved_as;
  bool is_secret = true;
};

constexpr std::array<Part, 4> kParts = {
    {{&Credentials::token, &Destination::token_file, "token"},
     {&Credentials::authority, &Destination::authority, "ca.crt", false},
     {&Credentials::certificate, &Destination::certificate, "client.crt"},
     {&Credentials::certificate_key, &Destination::certificate_key, "client.key"}}};

// An address with TLS has another than the same without.
StatusOr<Path> SavedFolder(const std::string& address) {
  ASSIGN_OR_RETURN(const Path config, ConfigFolder());
  return config / "credentials" / UnforgeableId({address});
}

bool HasLogin(const std::string& address) { return Exists(SavedFolder(address).value_or("")); }

Status Unusable(std::string_view why) { return MakeError(StatusCode::kUnauthenticated, "{}", why); }

}  // namespace

StatusOr<Credentials> FindCredentials(const Destination& destination) {
  Credentials credentials;
  if (destination.address.empty()) return credentials;
  const bool is_stranger = IsStranger(destination);
  if (!is_stranger) credentials.token = GetEnv("TRACKD_TOKEN").value_or("");
  const StatusOr<Path> saved = SavedFolder(destination.address);
  for (const Part& part : kParts) {
    if (is_stranger && part.is_secret) continue;
    Path file = destination.*part.file;
    if (file.empty() && part.file == &Destination::authority && !HasLogin(destination.address))
      file = destination.project_authority;
    if (file.empty() && (credentials.*part.content).empty() && saved.ok() &&
        Exists(*saved / part.saved_as))
      file = *saved / part.saved_as;
    if (file.empty()) continue;
    const StatusOr<std::string> content = ReadTextFile(file);
    if (!content.ok()) return Unusable(Message(content.status()));
    credentials.*part.content = *content;
  }
  RETURN_IF_ERROR(CheckCredentials(credentials));
  return credentials;
}

bool IsStranger(const Destination& destination) {
  return !destination.named_only_by.empty() && !HasLogin(destination.address);
}

std::string RemedyForStranger(const Destination& destination) {
  return fmt::format(
      "only {} names this server, so trackd does not send it your token or certificate; if you "
      "trust the server, run `track login {}`, or set TRACKD_SERVER to it",
      Printable(destination.named_only_by), ShellQuoted(Printable(destination.address)));
}

Status CheckCredentials(Credentials& credentials) {
  absl::StripAsciiWhitespace(&credentials.token);
  // gRPC takes no other header.
  if (!std::ranges::all_of(credentials.token, absl::ascii_isgraph))
    return Unusable(
        "the token has spaces or odd characters; give it as `trackd token create` printed it");
  const auto lacks = [](const std::string& pem, std::string_view word) {
    return !pem.empty() && pem.find(word) == std::string::npos;
  };
  if (lacks(credentials.authority, "BEGIN CERTIFICATE"))
    return Unusable("the CA file holds no certificate; give the server's ca.crt");
  if (lacks(credentials.certificate, "BEGIN CERTIFICATE") ||
      lacks(credentials.certificate_key, "PRIVATE KEY") ||
      credentials.certificate.empty() != credentials.certificate_key.empty())
    return Unusable("a client's certificate needs its .crt and its .key, both in PEM");
  return OkStatus();
}

StatusOr<Path> SaveCredentials(const std::string& address, const Credentials& credentials) {
  ASSIGN_OR_RETURN(Path folder, SavedFolder(address));
  RETURN_IF_ERROR(MakeDirectories(folder, kPrivateFolder));
  for (const Part& part : kParts) {
    if ((credentials.*part.content).empty()) {
      RETURN_IF_ERROR(RemoveAll(folder / part.saved_as));
      continue;
    }
    ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(folder / part.saved_as, 0600));
    RETURN_IF_ERROR(file.Append(credentials.*part.content));
    RETURN_IF_ERROR(file.Publish(Durability::kPowerCut));
  }
  return folder;
}

Status RemoveCredentials(const std::string& address) {
  ASSIGN_OR_RETURN(const Path folder, SavedFolder(address));
  return Exists(folder) ? RemoveAll(folder)
                        : NotFound("there is no login for {}", Printable(address));
}

}  // namespace trackd
