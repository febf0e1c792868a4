#include "client/library/reading/remote_file.h"

#include <algorithm>

namespace trackd {
namespace {

class RemoteBuffer final : public std::streambuf {
 public:
  RemoteBuffer(int64_t size, ReadRange read) : read_(std::move(read)), size_(size) {}

 private:
  static constexpr int64_t kFirstReadBytes = 64 << 10;
  static constexpr int64_t kLongestReadBytes = 16 << 20;

  int_type underflow() override {
    const int64_t offset = start_ + std::ssize(bytes_);
    if (offset >= size_) return traits_type::eof();
    // Reads grow while they follow each other.
    const int64_t size =
        std::clamp<int64_t>(std::ssize(bytes_) * 4, kFirstReadBytes, kLongestReadBytes);
    bytes_ = read_(offset, size);
    start_ = offset;
    setg(bytes_.data(), bytes_.data(), bytes_.data() + bytes_.size());
    return bytes_.empty() ? traits_type::eof() : traits_type::to_int_type(bytes_.front());
  }

  pos_type seekoff(off_type offset, std::ios_base::seekdir from,
                   std::ios_base::openmode mode) override {
    if (from == std::ios_base::cur) offset += start_ + (gptr() - eback());
    if (from == std::ios_base::end) offset += size_;
    return seekpos(offset, mode);
  }

  pos_type seekpos(pos_type position, std::ios_base::openmode /*mode*/) override {
    const int64_t offset = position;
    if (offset < 0) return off_type{-1};
    if (offset < start_ || offset > start_ + std::ssize(bytes_)) {
      start_ = offset;
      bytes_.clear();
    }
    setg(bytes_.data(), bytes_.data() + (offset - start_), bytes_.data() + bytes_.size());
    return position;
  }

  const ReadRange read_;
  const int64_t size_;
  // What was last read, and from where.
  std::string bytes_;
  int64_t start_ = 0;
};

class RemoteStream final : public std::istream {
 public:
  explicit RemoteStream(std::unique_ptr<RemoteBuffer> buffer)
      : std::istream(buffer.get()), buffer_(std::move(buffer)) {
    exceptions(badbit);
  }

 private:
  const std::unique_ptr<RemoteBuffer> buffer_;
};

}  // namespace

std::unique_ptr<std::istream> OpenRemoteFile(int64_t size, ReadRange read) {
  return std::make_unique<RemoteStream>(std::make_unique<RemoteBuffer>(size, std::move(read)));
}

}  // namespace trackd
