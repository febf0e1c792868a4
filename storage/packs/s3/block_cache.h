#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace trackd {

// A least-recently-used cache of blocks of packs. Thread-safe.
class BlockCache {
 public:
  // The pack's name, and where in it the block begins.
  using Key = std::pair<std::string, int64_t>;
  using Block = std::shared_ptr<const std::string>;

  explicit BlockCache(size_t most_bytes) : most_bytes_(most_bytes) {}

  // Null if it is not there.
  Block Find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
    return found->second->second;
  }

  void Add(const Key& key, Block block) {
    const std::lock_guard lock(mutex_);
    if (index_.contains(key)) return;
    bytes_ += CostOf(block);
    index_[key] = newest_first_.emplace(newest_first_.begin(), key, std::move(block));
    while (bytes_ > most_bytes_) Erase(index_.find(newest_first_.back().first));
  }

  void Forget(const std::string& pack) {
    const std::lock_guard lock(mutex_);
    auto entry = index_.lower_bound({pack, 0});
    while (entry != index_.end() && entry->first.first == pack) Erase(entry++);
  }

 private:
  using Entries = std::list<std::pair<Key, Block>>;
  using Index = std::map<Key, Entries::iterator>;

  // The block's memory use, including its bookkeeping.
  static size_t CostOf(const Block& block) { return block->capacity() + 400; }

  void Erase(Index::iterator entry) {
    bytes_ -= CostOf(entry->second->second);
    newest_first_.erase(entry->second);
    index_.erase(entry);
  }

  const size_t most_bytes_;
  std::mutex mutex_;
  Entries newest_first_;
  Index index_;
  size_t bytes_ = 0;
};

}  // namespace trackd
