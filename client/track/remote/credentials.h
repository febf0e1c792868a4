#pragma once

#include <string>

#include "base/file.h"
#include "client/common/settings.h"

namespace trackd {

// The credentials that a client presents, and the authority that it trusts. Each may be empty.
struct Credentials {
  std::string token;
  // These three are in PEM format. Without an authority, the system's authorities are used.
  std::string authority;
  std::string certificate;
  std::string certificate_key;
};

// Reads the credentials from the destination's files, else from TRACKD_TOKEN, else from those saved
// for its address. Each call reads them again, so a running agent picks up a new login. If
// IsStranger holds, there is no token and no certificate.
// Unauthenticated: a credential is missing or malformed.
StatusOr<Credentials> FindCredentials(const Destination& destination);

// Whether only a project's trackd.toml names the server, and the user has not logged in to it.
bool IsStranger(const Destination& destination);
// Explains why such a server gets no credentials, and what the user can do.
std::string RemedyForStranger(const Destination& destination);

// Checks only the format of the credentials. Trims white space from the token.
Status CheckCredentials(Credentials& credentials);

// Saves the credentials in files that only the user can read, replacing any earlier ones. Returns
// their folder.
StatusOr<Path> SaveCredentials(const std::string& address, const Credentials& credentials);
// NotFound: there are none.
Status RemoveCredentials(const std::string& address);

}  // namespace trackd
