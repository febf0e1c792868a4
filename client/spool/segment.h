#pragma once

#include <memory>
#include <string_view>

#include "client/spool/spool_file.h"

namespace trackd {

// One file of a journal, open for appending. Appended bytes survive the death of the process.
class Segment {
 public:
  // Memory-maps the file where that is safe, so that an append needs no system call. `capacity` is
  // in bytes.
  static StatusOr<std::unique_ptr<Segment>> Create(const Path& path, size_t capacity);

  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment();

  size_t room() const { return capacity_ - size_; }

  const Path& path() const { return file_.path(); }
  // All that was appended. NotFound: the file was deleted while it was closed.
  StatusOr<std::string> ReadBack();

  // `bytes` must fit. After an error the segment must not be used again.
  Status Append(std::string_view bytes);

 private:
  Segment(File file, size_t capacity) : file_(std::move(file), O_RDWR), capacity_(capacity) {}

  SpoolFile file_;
  char* mapped_ = nullptr;
  size_t size_ = 0;
  // How many bytes of the mapping already have their pages.
  size_t prepared_ = 0;
  const size_t capacity_;
};

}  // namespace trackd
