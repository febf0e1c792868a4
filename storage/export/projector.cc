#include "storage/export/projector.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <fstream>

#include "base/names.h"
#include "base/text.h"
#include "trackd/tb/projector.pb.h"

namespace trackd {
namespace {

using Embedding = tb::ProjectorConfig::Embedding;

// Rows of equally many numbers, separated by tabs.
bool IsTable(const Path& path) {
  std::ifstream file(path);
  size_t columns = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty()) continue;
    const std::vector<std::string_view> fields = Split(line, '\t');
    const auto is_number = [](std::string_view field) {
      return ParseNumber<double>(field).has_value();
    };
    if (!std::ranges::all_of(fields, is_number) || (columns != 0 && fields.size() != columns))
      return false;
    columns = fields.size();
  }
  return columns > 0;
}

// Older TensorBoards serve any file of the machine that a config names.
bool StaysInside(const std::string& path) {
  return path.empty() || (!path.starts_with('~') &&
                          CheckRelativePath("path", Path(path).lexically_normal().native()).ok());
}

bool StaysInside(const Embedding& embedding) {
  return StaysInside(embedding.tensor_path()) && StaysInside(embedding.metadata_path()) &&
         StaysInside(embedding.bookmarks_path()) && StaysInside(embedding.sprite().image_path());
}

}  // namespace

std::string ProjectorCheck::SafeConfig(const std::string& config, const Path& folder) {
  tb::ProjectorConfig given;
  if (!IsUtf8(config) || !google::protobuf::TextFormat::ParseFromString(config, &given)) return "";
  tb::ProjectorConfig safe;
  if (StaysInside(given.model_checkpoint_path()))
    safe.set_model_checkpoint_path(given.model_checkpoint_path());
  for (const Embedding& embedding : given.embeddings()) {
    const auto& shape = embedding.tensor_shape();
    const int64_t elements = shape.size() == 2 ? int64_t{shape[0] & 0x7FFFFFFFU} * shape[1] : -1;
    if (StaysInside(embedding) && (embedding.tensor_path().empty() ||
                                   IsUsableTensor(folder / embedding.tensor_path(), elements))) {
      *safe.add_embeddings() = embedding;
    }
  }
  if (safe.ByteSizeLong() == given.ByteSizeLong()) return config;
  std::string text;
  std::ignore = google::protobuf::TextFormat::PrintToString(safe, &text);  // A string takes all.
  return text;
}

bool ProjectorCheck::IsUsableTensor(const Path& path, int64_t elements) {
  const StatusOr<struct stat> info = Stat(path);
  if (!info.ok() || !S_ISREG(info->st_mode)) return false;
  Verdict& verdict = verdicts_[path];
  if (verdict.inode != info->st_ino || verdict.size != info->st_size) {
    verdict = {info->st_ino, info->st_size, IsTable(path)};
  }
  if (verdict.is_table) return true;
  // TensorBoard takes a file that is not text for an array of float32.
  const StatusOr<File> file = File::Open(path);
  return file.ok() && info->st_size % 4 == 0 && info->st_size / 4 == elements &&
         !IsUtf8(Utf8Prefix(file->Read(0, 4096).value_or(""), 4000));
}

}  // namespace trackd
