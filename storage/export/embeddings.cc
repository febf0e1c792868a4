#include "storage/export/embeddings.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/bytes.h"
#include "base/id.h"
#include "base/text.h"
#include "storage/export/layout.h"
#include "storage/formats/events/event_values.h"
#include "storage/formats/events/value_decoder.h"

namespace trackd {
namespace {

using Exported = internal::ExportState::Embedding;

// As text: TensorBoard takes binary vectors that happen to be UTF-8 for text too, and fails.
Status WriteVectors(const tb::EmbeddingValue& embedding, const Path& path) {
  constexpr size_t kBufferBytes = 1 << 20;
  ASSIGN_OR_RETURN(PendingFile file, PendingFile::Create(path));
  ByteReader vectors(embedding.vectors());
  std::string text;
  for (int64_t row = 0; row < embedding.rows(); ++row) {
    for (int64_t column = 0; column < embedding.columns(); ++column)
      fmt::format_to(std::back_inserter(text), "{}\t", vectors.Get<float>());
    text.back() = '\n';
    if (text.size() > kBufferBytes) RETURN_IF_ERROR(file.Append(std::exchange(text, "")));
  }
  RETURN_IF_ERROR(file.Append(text));
  return file.Publish(Durability::kProcess);
}

// The projector knows no quoting, and skips a blank line.
std::string LabelTable(const tb::EmbeddingValue& embedding) {
  const int columns = std::max(embedding.label_names_size(), 1);
  std::string table;
  const auto add = [&](const auto& cells) {
    for (int i = 0; i < cells.size(); ++i) {
      std::string cell = ToUtf8(cells[i]);
      std::ranges::replace_if(
          cell, [](char c) { return c == '\t' || c == '\n' || c == '\r'; }, ' ');
      table += cell.find_first_not_of(' ') == std::string::npos ? "-" : cell;
      table += (i + 1) % columns == 0 ? '\n' : '\t';
    }
  };
  if (columns > 1) add(embedding.label_names());
  add(embedding.labels());
  return table;
}

// Returns the embedding's part of a config.
StatusOr<std::string> WriteFiles(const tb::EmbeddingValue& embedding, const Exported& exported,
                                 const Path& run_folder) {
  const Path folder = exported.folder();
  RETURN_IF_ERROR(MakeDirectories(run_folder / folder));
  tb::ProjectorConfig config;
  tb::ProjectorConfig::Embedding& entry = *config.add_embeddings();
  entry.set_tensor_name(fmt::format("{}:{:05}", exported.tag(), exported.step()));
  entry.add_tensor_shape(static_cast<uint32_t>(embedding.rows()));
  entry.add_tensor_shape(static_cast<uint32_t>(embedding.columns()));
  entry.set_tensor_path(folder / "vectors.tsv");
  RETURN_IF_ERROR(WriteVectors(embedding, run_folder / entry.tensor_path()));
  if (!embedding.labels().empty()) {
    entry.set_metadata_path(folder / "labels.tsv");
    RETURN_IF_ERROR(ReplaceFile(run_folder / entry.metadata_path(), LabelTable(embedding),
                                Durability::kProcess));
  }
  if (!embedding.sprite().empty()) {
    tb::ProjectorConfig::Sprite& sprite = *entry.mutable_sprite();
    sprite.set_image_path(folder / "sprite.png");
    sprite.add_single_image_dim(embedding.picture_width());
    sprite.add_single_image_dim(embedding.picture_height());
    RETURN_IF_ERROR(
        ReplaceFile(run_folder / sprite.image_path(), embedding.sprite(), Durability::kProcess));
  }
  std::string text;
  std::ignore = google::protobuf::TextFormat::PrintToString(config, &text);  // A string takes all.
  return text;
}

Status Apply(const v1::SeriesEdit& edit, const Path& experiment_folder, std::vector<Exported>& all,
             std::set<Path>& dropped) {
  const Path run = ModeFolder(edit.rank(), edit.mode());
  const auto drop_from = [&](int64_t step) {
    std::erase_if(all, [&](const Exported& old) {
      const bool goes = old.step() >= step && old.tag() == edit.tag() && old.run() == run;
      if (goes) dropped.insert(run / old.folder());
      return goes;
    });
  };
  if (edit.has_cut()) drop_from(edit.cut());
  for (int i = 0; i < edit.events_size(); ++i) {
    const int64_t step = edit.points().steps(i);
    drop_from(step);
    tb::Event event;
    if (!ParseEvent(edit.events(i), event) || event.summary().value().empty()) continue;
    const std::optional<tb::EmbeddingValue> embedding = ParseEmbedding(event.summary().value(0));
    if (!embedding) continue;
    Exported& exported = all.emplace_back();
    exported.set_run(run);
    exported.set_tag(edit.tag());
    exported.set_step(step);
    exported.set_folder(".embeddings/" +
                        DerivedId({edit.tag(), fmt::format("{} {}", step, event.wall_time())}));
    ASSIGN_OR_RETURN(*exported.mutable_config(),
                     WriteFiles(*embedding, exported, experiment_folder / run));
    dropped.erase(run / exported.folder());
  }
  return OkStatus();
}

}  // namespace

StatusOr<bool> UpdateEmbeddings(const v1::ReadChangesResponse& changes,
                                const Path& experiment_folder, internal::ExportStep& step) {
  const auto is_embedding = [](const v1::SeriesEdit& edit) {
    return edit.kind() == v1::VALUE_KIND_EMBEDDING;
  };
  if (std::ranges::none_of(changes.edits(), is_embedding)) return false;

  std::vector<Exported> all(step.state().embeddings().begin(), step.state().embeddings().end());
  std::set<Path> dropped;
  for (const v1::SeriesEdit& edit : changes.edits()) {
    if (is_embedding(edit)) RETURN_IF_ERROR(Apply(edit, experiment_folder, all, dropped));
  }
  step.mutable_state()->mutable_embeddings()->Assign(all.begin(), all.end());
  for (const Path& folder : dropped) step.add_removed(folder);
  return true;
}

}  // namespace trackd
