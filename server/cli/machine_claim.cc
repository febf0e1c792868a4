#include "server/cli/machine_claim.h"

#include <unistd.h>

#include <algorithm>

#include "base/address.h"
#include "base/closed_folder.h"
#include "base/log.h"
#include "base/text.h"
#include "base/wakeup.h"

namespace trackd {
namespace {

constexpr Seconds kRenewalInterval{1};
// With the pause after a takeover, this is less than a client waits for its embedded server.
constexpr Seconds kAbandonedAfter{7};
constexpr Seconds kClaimPollInterval{0.1};

// Its name and its boot, on a line each. Containers and clones may share a name.
std::string ThisMachine() {
  return fmt::format("{}\n{}", HostName(),
                     ReadFile("/proc/sys/kernel/random/boot_id").value_or(""));
}

// Opening the file makes NFS ask its server.
StatusOr<Seconds> WrittenAt(const Path& path) {
  ASSIGN_OR_RETURN(const File file, File::Open(path));
  ASSIGN_OR_RETURN(const struct stat info, file.Stat());
  return std::chrono::seconds(info.st_mtim.tv_sec) + std::chrono::nanoseconds(info.st_mtim.tv_nsec);
}

Status WriteClaim(const Path& path, const std::string& machine, int flags) {
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_WRONLY | flags, 0600));
  return file.Write(0, machine);
}

Status InUse(const Path& claim) {
  const std::string holder = ReadFile(claim).value_or("");
  return MakeError(
      StatusCode::kFailedPrecondition,
      "the data folder {} is in use by another trackd{}; stop that one, or give another folder",
      claim.parent_path().native(),
      holder.empty() ? "" : " on " + Printable(holder.substr(0, holder.find('\n'))));
}

// Returns once the claim is gone or abandoned. `now` is by the disk's clock.
Status AwaitEndOfClaim(const Path& claim, Seconds now) {
  const StatusOr<Seconds> first = WrittenAt(claim);
  const Seconds age = std::max(now - first.value_or(now), Seconds(0));
  for (const Stopwatch waited; age + waited.elapsed() < kAbandonedAfter;
       std::this_thread::sleep_for(kClaimPollInterval)) {
    const StatusOr<Seconds> latest = WrittenAt(claim);
    if (absl::IsNotFound(latest.status())) break;
    if (latest != first) return InUse(claim);
  }
  return OkStatus();
}

}  // namespace

StatusOr<std::unique_ptr<MachineClaim>> MachineClaim::Take(const Path& folder) {
  RETURN_IF_ERROR(MakeClosedFolder(folder));
  Path path = folder / "claim";
  ASSIGN_OR_RETURN(File lock, File::Open(folder / "claim-lock", O_RDWR | O_CREAT, 0600));
  ASSIGN_OR_RETURN(const bool locked, lock.TryLock());
  if (!locked) return InUse(path);

  std::string machine = ThisMachine();
  const Status created = WriteClaim(path, machine, O_CREAT | O_EXCL);
  if (!absl::IsAlreadyExists(created)) RETURN_IF_ERROR(created);
  // Since we have the lock, a claim of this machine is that of a dead server.
  if (!created.ok() && ReadFile(path).value_or("") != machine) {
    futimens(lock.fd(), nullptr);
    ASSIGN_OR_RETURN(const Seconds now, WrittenAt(lock.path()));
    RETURN_IF_ERROR(AwaitEndOfClaim(path, now));
    RETURN_IF_ERROR(WriteClaim(path, machine, O_CREAT | O_TRUNC));
    // Of several machines that take it over at once, the last one wins.
    std::this_thread::sleep_for(kRenewalInterval);
    if (ReadFile(path).value_or("") != machine) return InUse(path);
  }
  return std::unique_ptr<MachineClaim>(
      new MachineClaim(std::move(lock), std::move(path), std::move(machine)));
}

MachineClaim::MachineClaim(File lock, Path path, std::string machine)
    : lock_(std::move(lock)),
      path_(std::move(path)),
      machine_(std::move(machine)),
      renewing_([this](const std::stop_token& stop) { Renew(stop); }) {}

MachineClaim::~MachineClaim() {
  renewing_ = {};
  if (ReadFile(path_).value_or("") == machine_) RemoveAll(path_).IgnoreError();
}

void MachineClaim::Renew(const std::stop_token& stop) const {
  for (; !stop.stop_requested(); Sleep(stop, kRenewalInterval)) {
    const StatusOr<std::string> holder = ReadFile(path_);
    if (holder.ok() ? *holder != machine_ : absl::IsNotFound(holder.status())) {
      // A clean stop would write to the store once more.
      Log(LogLevel::kError, "stopping", {{"error", Message(InUse(path_))}});
      _exit(1);
    }
    WriteClaim(path_, machine_, 0).IgnoreError();
  }
}

}  // namespace trackd
