#pragma once

#include <memory>
#include <string>
#include <thread>

#include "base/file.h"

namespace trackd {

// Keeps servers on other machines from using a data folder on a shared disk. A file lock is not
// enough, because NFS, Lustre, GPFS and BeeGFS can all be mounted with locks that are local to each
// machine.
//
// The claim is a file that names the machine, and that a thread rewrites every second. A claim that
// has not been rewritten for several seconds, by the disk's own clock, is taken over.
class MachineClaim {
 public:
  // Creates the folder if need be. Waits a few seconds for the claim of a server that has died.
  // FailedPrecondition: a live server has the folder.
  // If the claim is ever taken over, as after a long suspension, the process ends at once.
  static StatusOr<std::unique_ptr<MachineClaim>> Take(const Path& folder);

  MachineClaim(const MachineClaim&) = delete;
  MachineClaim& operator=(const MachineClaim&) = delete;
  ~MachineClaim();

 private:
  MachineClaim(File lock, Path path, std::string machine);
  void Renew(const std::stop_token& stop) const;

  // Keeps out the other processes on this machine.
  const File lock_;
  const Path path_;
  const std::string machine_;
  std::jthread renewing_;
};

}  // namespace trackd
