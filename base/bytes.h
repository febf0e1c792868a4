// Little-endian fields in byte strings, for the disk formats.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace trackd {

static_assert(std::endian::native == std::endian::little,
              "fields are copied as they are in memory");

template <typename T>
concept Field = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <Field T>
T Load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <Field T>
void StoreAt(char* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

template <Field T>
std::string_view AsBytes(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <Field T>
void Put(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Appends a u32 length and the bytes.
inline void PutSized(std::string& out, std::string_view bytes) {
  Put(out, static_cast<uint32_t>(bytes.size()));
  out.append(bytes);
}

// Reads fields in order. Past the end it yields zeros and empty views and ok() turns false, so a
// parser may check once, after its last read. Views point into the input.
class ByteReader {
 public:
  explicit ByteReader(std::string_view input) : rest_(input) {}

  template <Field T>
  T Get() {
    const std::string_view bytes = Take(sizeof(T));
    return bytes.empty() ? T{} : Load<T>(bytes.data());
  }

  std::string_view GetSized() { return Take(Get<uint32_t>()); }

  std::string_view Take(size_t size) {
    if (size > rest_.size()) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest() const { return rest_; }
  bool ok() const { return ok_; }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace trackd
