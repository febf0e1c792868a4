// The clients' settings, for the library and the command line alike. settings.cc has their table.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/environment.h"
#include "base/file.h"

namespace trackd {

// In place of an address, this names the user's embedded server.
inline constexpr std::string_view kEmbeddedServerName = "embedded";

// `track run` sets this to its run's folder in the spool.
inline constexpr const char* kEnclosingRunVariable = "TRACKD_ENCLOSING_RUN";

// Where experiments go: a server's address, or the data folder of the user's own embedded server.
struct Destination {
  // Those of a store's replicas may stand together, with commas between them.
  std::string address;
  std::string embedded_data;

  // Absolute paths of files with what the server asks for. Where one is empty, that which
  // `track login` has stored counts. The token itself is never in here: this is saved in the spool.
  std::string token_file;
  std::string authority;
  std::string certificate;
  std::string certificate_key;

  // The project's trackd.toml, if nothing of the user's own names the address. Anybody may have
  // written that file, so the server gets no token or certificate until the user logs in to it.
  std::string named_only_by;
  // The authority that the project's file gives. It counts only without `authority` or a login.
  std::string project_authority;

  bool uses_tls() const;
  // The parts of `address`, without the prefix for TLS.
  std::vector<std::string> Replicas() const;
  auto operator<=>(const Destination&) const = default;

  // For messages.
  std::string Describe() const;
};

// What the spool may stage.
struct SpoolLimit {
  std::optional<int64_t> bytes;

  // By default, half of what the disk would have free if `staged` bytes were delivered.
  int64_t For(const Path& spool, int64_t staged) const;
};

// A value, and who gave it.
struct Setting {
  // The first comes first.
  enum class From : uint8_t { kArgument, kEnvironment, kProjectFile, kUserFile };

  // Never empty. A path is absolute.
  std::string value;
  From from = From::kArgument;
  // For messages: the argument, the variable or the file.
  std::string source;
};

// What the environment and the files say at one moment. An empty value counts as none.
class Settings {
 public:
  // `folder` is where the user works: the search for the project's trackd.toml starts there, and it
  // gives the default project. InvalidArgument names the variable, or the file and line, of a
  // mistake.
  static StatusOr<Settings> Load(const Path& folder = ".");

  // By its key in trackd.toml. `given` is the flag or the argument, if there is one.
  std::optional<Setting> Find(std::string_view key, const std::string& given = "") const;

  // The server, checked; by default the embedded one.
  StatusOr<Destination> ChooseDestination(const std::string& given) const;
  // By default the name of the git repository that holds the folder, else the folder's own.
  std::string ChooseProject(const std::string& given) const;

  // Absolute; by default under XDG_STATE_HOME.
  StatusOr<Path> spool() const;
  SpoolLimit spool_limit() const;
  // The most that a snapshot of code may have.
  int64_t code_limit() const;
  bool offline() const;
  // Whether the program's output is stored.
  bool console() const;
  // 0 for no system metrics.
  Seconds system_interval() const;
  // How long to wait for a delivery that makes no progress.
  Seconds exit_timeout() const;

 private:
  explicit Settings(Path folder) : folder_(std::move(folder)) {}

  Status AddEnvironment();
  Status AddFile(const Path& file, Setting::From from);
  std::optional<Setting> FindFrom(std::string_view key, Setting::From from) const;
  std::string ValueOr(std::string_view key, const char* by_default) const;
  bool UserFileNames(const std::string& address) const;
  Status AddCredentials(Destination& destination) const;

  Path folder_;
  // Those of one key are in the order of their precedence.
  std::multimap<std::string_view, Setting> values_;
};

// For a caller that needs just one setting: each loads them for `folder`.
StatusOr<Destination> ChooseDestination(const std::string& given, const Path& folder = ".");
StatusOr<std::string> ChooseProject(const std::string& given, const Path& folder);

StatusOr<Destination> EmbeddedDestination();

// A folder under XDG_CACHE_HOME. Absolute.
StatusOr<Path> CacheFolder();
// A folder under XDG_CONFIG_HOME. Absolute.
StatusOr<Path> ConfigFolder();

// The top of the git repository that holds `folder`, if any does.
std::optional<Path> FindRepository(const Path& folder);

std::string UserName();

}  // namespace trackd
