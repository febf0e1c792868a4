#include <algorithm>

#include "base/bytes.h"
#include "base/names.h"
#include "storage/formats/chunks/chunk_codec.h"
#include "storage/formats/chunks/tree.h"
#include "storage/formats/planes.h"
#include "storage/packs/pack.h"
#include "tests/fuzz/targets.h"

namespace trackd::fuzz {
namespace {

void RoundTrip(std::string_view plain) {
  const Digest digest = Digest::Of(plain);
  const std::string encoded = EncodeChunk(plain);
  PackBuilder pack;
  const int64_t offset = pack.Add(digest, encoded);
  Require(CheckPackHeader("p", pack.bytes()).ok());
  Require(DecodeChunk(pack.bytes().substr(offset, encoded.size()), digest).value() == plain);

  const size_t width = size_t{1} << plain.size() % 4;
  std::string planes;
  CompressPlanes(plain, width, planes);
  std::string_view rest = planes;
  std::string back(plain.size(), '\0');
  Require(DecompressPlanes(rest, width, back.data(), back.size()).ok() && rest.empty() &&
          back == plain);
}

// The rule of ParseTree, pair by pair.
bool IsSafe(const v1::Tree& tree) {
  return std::ranges::all_of(tree.entries(), [&](const v1::Tree::Entry& a) {
    return CheckRelativePath("path", a.path()).ok() &&
           std::ranges::none_of(tree.entries(), [&](const v1::Tree::Entry& b) {
             return (&a != &b && a.path() == b.path()) ||
                    (a.type() != v1::Tree::Entry::TYPE_DIRECTORY &&
                     b.path().starts_with(a.path() + "/"));
           });
  });
}

void Run(std::string_view input) {
  CheckPackHeader("p", input).IgnoreError();
  const StatusOr<std::string> decoded = DecodeChunk(input, Digest::Of(""));
  Require(decoded.ok() ? decoded->empty() : absl::IsDataLoss(decoded.status()));
  RoundTrip(input);

  if (const StatusOr<v1::Tree> parsed = ParseTree(std::string(input)); parsed.ok())
    Require(IsSafe(*parsed));
  v1::Tree tree;
  for (const std::string_view part : Parts(input)) {
    v1::Tree::Entry& entry = *tree.add_entries();
    entry.set_path(std::string(part.substr(part.starts_with('d') ? 1 : 0)));
    if (part.starts_with('d')) entry.set_type(v1::Tree::Entry::TYPE_DIRECTORY);
  }
  Require(ParseTree(tree.SerializeAsString()).ok() == IsSafe(tree));
}

}  // namespace

Target Packs() {
  std::string floats;
  for (int i = 0; i < 3000; ++i) Put(floats, static_cast<float>(i));
  v1::Tree tree;
  tree.add_entries()->set_path("a/b");
  tree.mutable_entries(0)->mutable_content()->add_chunks()->set_digest(Digest::Of("").bytes());
  return {
      "packs",
      Run,
      {floats, EncodeChunk(floats), EncodeChunk(std::string(500, 'a') + "b"), PackBuilder().bytes(),
       tree.SerializeAsString(), Joined({"da", "a/b", "a.b", "a/b-c", "da/c", "a/c/e"})}};
}

}  // namespace trackd::fuzz
