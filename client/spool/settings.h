// What the environment says, for the library and the command line alike. A variable that is set
// but empty counts as unset.
#pragma once

#include <optional>
#include <string>

#include "storage/base/clock.h"
#include "storage/base/file.h"

namespace trackd {

std::optional<std::string> GetEnv(const char* name);

// Where experiments go: a server's address, or the data folder of the user's own embedded server.
struct Destination {
  std::string address;
  std::string embedded_data;

  // For messages.
  std::string Describe() const;
};

// `address` if it is not empty, else TRACKD_SERVER. None if neither is given.
StatusOr<std::optional<Destination>> ConfiguredDestination(const std::string& address);

// The same, but the embedded server if neither is given.
StatusOr<Destination> ChooseDestination(const std::string& address);

// TRACKD_SPOOL, else a folder under XDG_STATE_HOME. Absolute.
StatusOr<Path> SpoolFolder();

// A folder under XDG_CACHE_HOME. Absolute.
StatusOr<Path> CacheFolder();

// `track run` sets this to its run's folder in the spool.
inline constexpr const char* kEnclosingRunVariable = "TRACKD_ENCLOSING_RUN";

// TRACKD_OFFLINE.
StatusOr<bool> IsOffline();

// TRACKD_EXIT_TIMEOUT: how long to wait for a delivery that makes no progress.
StatusOr<Seconds> ExitTimeout();

// TRACKD_PROJECT, else the name of the git repository that holds `folder`, else that of `folder`.
std::string DefaultProject(const Path& folder);

std::string UserName();

}  // namespace trackd
