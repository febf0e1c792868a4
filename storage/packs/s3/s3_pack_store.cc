#include "storage/packs/s3/s3_pack_store.h"

#include "base/id.h"
#include "storage/packs/s3/block_cache.h"

namespace trackd {
namespace {

// A request takes about as long to begin as this takes to arrive, and chunks are read in order.
constexpr int64_t kBlockBytes = 4 << 20;

class S3PackStore final : public PackStore {
 public:
  S3PackStore(std::unique_ptr<Bucket> bucket, size_t cache_bytes)
      : bucket_(std::move(bucket)), cache_(cache_bytes) {}

  Status Put(std::string_view name, std::string_view bytes) override {
    cache_.Forget(std::string(name));
    return bucket_->Put(name, bytes);
  }

  StatusOr<std::string> Read(std::string_view name, int64_t offset, size_t size) override {
    std::string bytes;
    while (bytes.size() < size) {
      const int64_t at = offset + std::ssize(bytes);
      ASSIGN_OR_RETURN(const BlockCache::Block block,
                       GetBlock({std::string(name), at - at % kBlockBytes}));
      if (std::ssize(*block) <= at % kBlockBytes) return Damaged("pack {} is cut short", name);
      bytes.append(*block, at % kBlockBytes, size - bytes.size());
    }
    return bytes;
  }

  StatusOr<std::vector<Listed>> List() override {
    ASSIGN_OR_RETURN(std::vector<Bucket::Object> objects, bucket_->List());
    std::vector<Listed> packs;
    for (auto& [name, size] : objects) {
      if (IsId(name)) packs.push_back({std::move(name), size});
    }
    return packs;
  }

  Status Remove(std::string_view name) override {
    cache_.Forget(std::string(name));
    return bucket_->Delete(name);
  }

 private:
  StatusOr<BlockCache::Block> GetBlock(const BlockCache::Key& key) {
    if (BlockCache::Block cached = cache_.Find(key)) return cached;
    StatusOr<std::string> bytes = bucket_->Get(key.first, key.second, kBlockBytes);
    if (absl::IsNotFound(bytes.status()))
      return Damaged("pack {} is missing from the store", key.first);
    RETURN_IF_ERROR(bytes.status());
    bytes->shrink_to_fit();
    auto block = std::make_shared<const std::string>(*std::move(bytes));
    cache_.Add(key, block);
    return block;
  }

  const std::unique_ptr<Bucket> bucket_;
  BlockCache cache_;
};

}  // namespace

std::unique_ptr<PackStore> MakeS3PackStore(std::unique_ptr<Bucket> bucket, size_t cache_bytes) {
  return std::make_unique<S3PackStore>(std::move(bucket), cache_bytes);
}

}  // namespace trackd
