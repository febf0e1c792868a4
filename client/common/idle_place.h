#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

namespace trackd {

// A place for one object, such as a connection, while it is not in use. A process keeps at most
// `kMost` idle objects of a type, however many places it has: a further one destroys another, and
// the owner of that one must then make a new one. A forked child starts without any.
//
// It takes no lock and never waits, so any thread, forked child and signal handler may use it.
template <typename T, size_t kMost>
class IdlePlace {
 public:
  IdlePlace() {
    [[maybe_unused]] static const int kWatching = pthread_atfork(nullptr, nullptr, DestroyAll);
  }
  IdlePlace(IdlePlace&& other) noexcept : owner_(std::exchange(other.owner_, NewOwner())) {}
  IdlePlace& operator=(IdlePlace&& other) noexcept {
    std::swap(owner_, other.owner_);
    return *this;
  }
  ~IdlePlace() { Clear(); }

  // Null if the place is empty.
  std::unique_ptr<T> Take() {
    for (Slot& slot : slots) {
      if (slot.Claim(owner_)) return slot.Release(kNobody, nullptr);
    }
    return nullptr;
  }

  // If several threads put objects here, each Take returns one of them.
  void Put(std::unique_ptr<T> object) {
    for (Slot& slot : slots) {
      if (slot.Claim(kNobody)) return slot.Release(owner_, std::move(object)).reset();
    }
    for (size_t tries = 0; tries < kMost; ++tries) {
      Slot& slot = slots[evictions++ % kMost];
      const uint64_t other = slot.owner;
      if (other != kClaimed && slot.Claim(other))
        return slot.Release(owner_, std::move(object)).reset();
    }
  }

  void Clear() {
    while (Take() != nullptr) {
    }
  }

 private:
  static constexpr uint64_t kNobody = 0;
  static constexpr uint64_t kClaimed = UINT64_MAX;

  // It has no destructor, since it is used during exit.
  struct Slot {
    bool Claim(uint64_t from) {
      return owner.load(std::memory_order_relaxed) == from &&
             owner.compare_exchange_strong(from, kClaimed);
    }
    // Returns what it held before.
    std::unique_ptr<T> Release(uint64_t to, std::unique_ptr<T> next) {
      std::unique_ptr<T> before(std::exchange(object, next.release()));
      owner = to;
      return before;
    }

    std::atomic<uint64_t> owner;
    T* object;
  };

  static uint64_t NewOwner() { return ++owners; }

  // A slot that another thread had claimed at the fork stays unusable.
  static void DestroyAll() {
    for (Slot& slot : slots) {
      const uint64_t owner = slot.owner;
      if (owner != kClaimed && slot.Claim(owner)) slot.Release(kNobody, nullptr);
    }
  }

  static inline std::array<Slot, kMost> slots{};
  static inline std::atomic<uint64_t> owners = 0;
  static inline std::atomic<size_t> evictions = 0;

  uint64_t owner_ = NewOwner();
};

}  // namespace trackd
