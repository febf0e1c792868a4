#include "client/spool/segment.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <algorithm>

namespace trackd {
namespace {

constexpr size_t kPreparedBytes = 64 << 10;
// MADV_POPULATE_WRITE, which older headers lack.
constexpr int kPopulateWrite = 23;

// A write to a mapping cannot fail, it can only kill. That rules out network file systems, and
// those that copy on write, where even allocated space may run out. An overlay, as in a
// container, does not tell which file system lies below it.
bool IsSafeToMap(const File& file) {
  struct statfs info{};
  if (fstatfs(file.fd(), &info) != 0) return false;
  return info.f_type == EXT4_SUPER_MAGIC || info.f_type == XFS_SUPER_MAGIC ||
         info.f_type == TMPFS_MAGIC;
}

}  // namespace

StatusOr<std::unique_ptr<Segment>> Segment::Create(const Path& path, size_t capacity) {
  RETURN_IF_ERROR(CheckFileSizeLimit(path, static_cast<int64_t>(capacity)));
  ASSIGN_OR_RETURN(File file, File::Open(path, O_RDWR | O_CREAT | O_TRUNC));
  void* mapped = MAP_FAILED;
  if (IsSafeToMap(file) && fallocate(file.fd(), 0, 0, static_cast<off_t>(capacity)) == 0)
    mapped = mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, file.fd(), 0);
  std::unique_ptr<Segment> segment(new Segment(std::move(file), capacity));
  if (mapped != MAP_FAILED) {
    segment->mapped_ = static_cast<char*>(mapped);
    segment->file_.Close();
  }
  return segment;
}

Segment::~Segment() {
  if (mapped_ != nullptr) munmap(mapped_, capacity_);
}

StatusOr<std::string> Segment::ReadBack() {
  if (mapped_ != nullptr) return std::string(mapped_, size_);
  return file_.Read(0, size_);
}

Status Segment::Append(std::string_view bytes) {
  if (mapped_ != nullptr) {
    // Pages are far cheaper in bulk than by a fault each. Where this fails, the faults do it.
    for (; prepared_ < size_ + bytes.size(); prepared_ += kPreparedBytes)
      madvise(mapped_ + prepared_, std::min(kPreparedBytes, capacity_ - prepared_), kPopulateWrite);
    bytes.copy(mapped_ + size_, bytes.size());
  } else {
    RETURN_IF_ERROR(file_.Write(static_cast<int64_t>(size_), bytes));
  }
  size_ += bytes.size();
  return OkStatus();
}

}  // namespace trackd
