#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <map>

#include "base/names.h"
#include "base/text.h"
#include "client/track/importers/keepsake_files.h"
#include "client/track/importers/tar_archive.h"
#include "storage/formats/chunks/digest.h"
#include "storage/formats/chunks/tree.h"
#include "tests/fuzz/targets.h"

namespace trackd::fuzz {
namespace {

void ReadJson(std::string_view text) {
  keepsake::ParseVersion(text);
  Require(keepsake::ParseLastHeartbeat(text) >= 0);
  const std::optional<keepsake::Experiment> parsed = keepsake::ParseExperiment(text);
  if (!parsed) return;
  // Ids become paths, and the rest must get through protobuf.
  Require(parsed->id.find('/') == std::string::npos);
  Require(v1::Experiment().ParseFromString(parsed->info.SerializeAsString()));
  Require(v1::Writer().ParseFromString(parsed->writer.SerializeAsString()));
  Require(v1::Provenance().ParseFromString(parsed->provenance.SerializeAsString()));
  for (const keepsake::Checkpoint& checkpoint : parsed->checkpoints) {
    Require(checkpoint.id.find('/') == std::string::npos);
    Require(v1::Checkpoint().ParseFromString(checkpoint.info.SerializeAsString()));
  }
}

// A member's first byte gives its type, and the rest its path and its content.
std::string Pack(const std::vector<std::string_view>& members) {
  constexpr std::array<mode_t, 4> kTypes = {AE_IFREG, AE_IFDIR, AE_IFLNK, AE_IFIFO};
  std::string bytes;
  archive* writer = archive_write_new();
  archive_write_set_format_gnutar(writer);
  archive_write_set_bytes_per_block(writer, 0);
  const auto append = [](archive*, void* out, const void* data, size_t size) {
    static_cast<std::string*>(out)->append(static_cast<const char*>(data), size);
    return static_cast<la_ssize_t>(size);
  };
  archive_write_open(writer, &bytes, nullptr, append, nullptr);
  for (const std::string_view member : members) {
    if (member.size() < 2 || member.find('\0') != std::string_view::npos) continue;
    const std::string path(member.substr(1));
    const mode_t type = kTypes.at(member[0] & 3);
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, path.c_str());
    archive_entry_set_filetype(entry, type);
    archive_entry_set_size(entry, std::ssize(path));
    if (type == AE_IFLNK) archive_entry_set_symlink(entry, "/outside");
    if (archive_write_header(writer, entry) >= ARCHIVE_WARN)
      archive_write_data(writer, path.data(), path.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes;
}

// Each file's link target is set to the start of its content.
StatusOr<v1::Tree> ReadTar(std::string_view bytes) {
  static const TemporaryFolder kFolder = TemporaryFolder::Create().value();
  const Path path = kFolder.path() / "a.tar.gz";
  Require(ReplaceFile(path, bytes, Durability::kProcess).ok());
  std::map<std::string, std::string> contents;
  ASSIGN_OR_RETURN(const std::string listing,
                   ReadTarArchive(path, [&](MemberReader read) -> StatusOr<v1::Blob> {
                     std::string content(2 * kMaxPathBytes, '\0');
                     ASSIGN_OR_RETURN(const size_t size, read(content));
                     content.resize(size);
                     v1::Blob blob;
                     blob.add_chunks()->set_digest(Digest::Of(content).bytes());
                     contents[blob.chunks(0).digest()] = content;
                     return blob;
                   }));
  v1::Tree tree = ParseTree(listing).value();
  for (v1::Tree::Entry& entry : *tree.mutable_entries()) {
    if (entry.has_content()) entry.set_link_target(contents.at(entry.content().chunks(0).digest()));
  }
  return tree;
}

// The first byte says how to take the rest.
void Run(std::string_view input) {
  if (input.starts_with('{')) return ReadJson(input);
  const bool is_raw = input.starts_with('r');
  const StatusOr<v1::Tree> tree =
      ReadTar(is_raw ? std::string(input.substr(1)) : Pack(Parts(input)));
  if (!tree.ok()) return Require(absl::IsDataLoss(tree.status()));
  for (const v1::Tree::Entry& entry : tree->entries()) {
    // Each file has come back with its own content.
    if (!is_raw && entry.has_content())
      Require(Path(entry.link_target()).lexically_normal().native().find(entry.path()) !=
              std::string::npos);
  }
}

}  // namespace

Target Importers() {
  const std::string id(64, 'a');
  const std::string members = Joined({"1id/out", "0id/out/model.pt", "2id/link", "0id/./b//c"});
  return {
      "importers",
      Run,
      {R"({"id": ")" + id +
           R"(", "created": "2020-12-07T01:13:29.19Z", "params": {"a": [1, {"b": "[NaN]"}], "c": "None"},)"
           R"("host": "h", "path": ".", "python_packages": {"torch": "2"}, "python_version": "3.8", "checkpoints": [{"id": ")" +
           id +
           R"(", "step": 3, "path": "m", "metrics": {"loss": 0.5, "up": "[+Infinity]", "note": "x"},)"
           R"("primary_metric": {"name": "loss", "goal": "maximize"}}]})",
       R"({"version": 1, "last_heartbeat": "2020-12-07T01:13:29Z"})", members,
       Joined({"2id/link", "0id/link/below", "0id/../../up"}), "r" + Pack(Parts(members))}};
}

}  // namespace trackd::fuzz
