// This program defines the C library's calls that change files, so that they pass through here from
// our File, from SQLite's own VFS and from std::filesystem alike. Nothing is really synced.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/file.h"

namespace trackd {

// The contents of files by relative path; none for a folder.
using DiskImage = std::map<Path, std::optional<std::string>>;

void WriteImage(const DiskImage& image, const Path& root);

// While it exists, it fails one call and keeps track of what has been synced below `root`, which
// must be empty. For one thread.
class FaultyDisk {
 public:
  // Calls count from 1.
  FaultyDisk(Path root, int64_t failing_call, int error);
  FaultyDisk(const FaultyDisk&) = delete;
  FaultyDisk& operator=(const FaultyDisk&) = delete;
  ~FaultyDisk();

  // What a crash could leave now: with or without the unsynced contents of files, and with or
  // without the unsynced changes to folders.
  std::set<DiskImage> CrashImages();

  // The same just before the call that failed. Empty until then.
  const std::set<DiskImage>& images_at_failure() const { return images_at_failure_; }
  bool has_failed() const { return !images_at_failure_.empty(); }

  // For the calls themselves. Fails sets errno.
  static bool Fails();
  static bool Covers(const char* path);
  static void NoteSync(int fd);

 private:
  struct Node {
    // Keeps the inode's number from being used again, and its content readable.
    File file;
    bool is_folder = false;
    std::string synced_content;
    std::map<std::string, ino_t> synced_entries;
  };

  ino_t Track(const Path& path);
  std::map<std::string, ino_t> LiveEntries(const Node& folder);
  void AddEntries(ino_t folder, const Path& prefix, bool live_names, bool live_content,
                  DiskImage& image);

  const Path root_;
  int64_t calls_left_;
  const int error_;
  std::map<ino_t, Node> nodes_;
  std::set<DiskImage> images_at_failure_;
};

}  // namespace trackd
