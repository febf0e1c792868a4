#pragma once

#include <string>

#include "base/file.h"
#include "client/common/settings.h"

namespace trackd {

// What a client shows a server, and trusts of it. Each is empty if there is none.
struct Credentials {
  std::string token;
  // As PEM. Without an authority, the system's count.
  std::string authority;
  std::string certificate;
  std::string certificate_key;
};

// From the destination's files, else TRACKD_TOKEN, else what was saved for its address. It reads
// them anew, so a running agent takes up a new login. Unauthenticated: one is missing or malformed.
// A stranger gets no token and no certificate.
StatusOr<Credentials> FindCredentials(const Destination& destination);

// Whether only a project's trackd.toml names it, and the user has not logged in to it.
bool IsStranger(const Destination& destination);
// Says why a stranger gets nothing, and what the user can do.
std::string RemedyForStranger(const Destination& destination);

// Checks the forms alone. Takes white space off the token.
Status CheckCredentials(Credentials& credentials);

// In files that only the user can read, which replace any earlier ones. Returns their folder.
StatusOr<Path> SaveCredentials(const std::string& address, const Credentials& credentials);
// NotFound: there are none.
Status RemoveCredentials(const std::string& address);

}  // namespace trackd
