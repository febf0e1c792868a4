// A tree that a client has sent. It is checked in a read transaction, which may be long, and then
// stored in a short write transaction.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "server/core/store/store.h"
#include "storage/packs/pack_store.h"
#include "storage/tables/trees.h"
#include "trackd/v1/model.pb.h"

namespace trackd {

using Digests = google::protobuf::RepeatedPtrField<std::string>;

class IncomingTree {
 public:
  // Adds to `missing` the chunks that the project lacks. An empty blob stands for no tree.
  static StatusOr<IncomingTree> Check(Transaction& tx, PackStore& packs, const std::string& project,
                                      const v1::Blob& blob, Digests& missing);

  // Stores the tree and returns its id. Call it only if Check found nothing missing. Returns
  // nothing if there is no tree, or if chunks were garbage-collected since then. Those are added to
  // `missing`.
  StatusOr<std::optional<int64_t>> Keep(Transaction& tx, Digests& missing);

 private:
  Status CheckChunks(Transaction& tx, Digests& missing);

  std::string project_;
  db::Tree tree_;
  // Sizes by digest.
  std::map<std::string, uint32_t> chunks_;
  std::set<std::string> packs_;
  int64_t sweeps_ = 0;
};

StatusOr<v1::Tree> ReadTree(Transaction& tx, PackStore& packs, const v1::Blob& blob);

// Stores the chunks of a tree that the server has made.
StatusOr<v1::Blob> StoreTree(Store& store, const std::string& project, const v1::Tree& tree);

}  // namespace trackd
