#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <string>

namespace trackd {

// Reports warnings to the user. It takes no lock, so any thread and any forked child may use it.
class Warnings {
 public:
  using Sink = std::function<void(const std::string&)>;

  // An empty sink means standard error.
  explicit Warnings(Sink sink) : sink_(std::move(sink)) {}

  void Say(const std::string& text) const;

  // For a problem that may recur at every step. Reports each text once, and at most 32 texts.
  void SayOnce(const std::string& text);

 private:
  const Sink sink_;
  std::array<std::atomic<size_t>, 32> said_{};  // Hashes.
};

}  // namespace trackd
