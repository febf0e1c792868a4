#include "server/core/experiments.h"

#include <nlohmann/json.hpp>

#include "storage/base/id.h"
#include "storage/base/names.h"
#include "storage/logdir/layout.h"

namespace trackd {
namespace {

constexpr int kMaxParamDepth = 64;

Status CheckExperiment(const v1::Experiment& given) {
  if (!IsId(given.id())) {
    return Invalid("an experiment's id must be 32 lower-case hex digits, not {}",
                   Quoted(given.id()));
  }
  if (given.project().empty()) return Invalid("the project is empty; give it a name");
  RETURN_IF_ERROR(CheckLabel("the project", given.project()));
  RETURN_IF_ERROR(CheckLabel("the name", given.name()));
  return CheckLabel("the key", given.key());
}

StatusOr<std::string> FreeFolder(Transaction& tx, const v1::Experiment& info) {
  const std::string plain = FolderName(info.project()) + "/" + FolderName(info.name());
  ASSIGN_OR_RETURN(int64_t number, db::CountNamesakes(tx, info.project(), info.name()));
  while (true) {
    std::string folder = ++number == 1 ? plain : fmt::format("{}-{}", plain, number);
    ASSIGN_OR_RETURN(const bool taken, db::IsFolderTaken(tx, folder));
    if (!taken) return folder;
  }
}

Status CheckParamValue(std::string_view name, const std::string& json) {
  RETURN_IF_ERROR(CheckParam(name, json));
  int deepest = 0;
  const auto note_depth = [&](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    deepest = std::max(deepest, depth);
    return true;
  };
  if (nlohmann::json::parse(json, note_depth, /*allow_exceptions=*/false).is_discarded()) {
    return Invalid("param {} is not valid JSON", Quoted(name));
  }
  if (deepest > kMaxParamDepth) {
    return Invalid("param {} is nested more than {} deep; flatten it", Quoted(name),
                   kMaxParamDepth);
  }
  return OkStatus();
}

}  // namespace

StatusOr<int64_t> CreateOrJoinExperiment(Transaction& tx, const v1::Experiment& given, double now) {
  RETURN_IF_ERROR(CheckExperiment(given));
  ASSIGN_OR_RETURN(const std::vector<db::Experiment> with_key,
                   db::FindExperiments(tx, given.project(), db::Match::kKey, given.key()));
  if (!with_key.empty()) return with_key.front().id;

  const StatusOr<db::Experiment> with_id = db::GetExperiment(tx, given.id());
  if (!absl::IsNotFound(with_id.status())) {
    RETURN_IF_ERROR(with_id.status());
    if (with_id->info.project() == given.project() && given.key().empty()) return with_id->id;
    return Invalid("the id {} belongs to an experiment with another project or key", given.id());
  }

  v1::Experiment info = given;
  if (info.name().empty()) info.set_name(info.key().empty() ? ShortId(info.id()) : info.key());
  info.set_created_at(now);
  info.set_status(v1::STATUS_RUNNING);
  ASSIGN_OR_RETURN(*info.mutable_folder(), FreeFolder(tx, info));
  return db::InsertExperiment(tx, info);
}

Status AddParams(Transaction& tx, int64_t experiment,
                 const google::protobuf::Map<std::string, std::string>& params, bool replace,
                 Notices& notices) {
  for (const auto& [name, json] : params) {
    const Status valid = CheckParamValue(name, json);
    RETURN_IF_ERROR(valid.ok() ? db::PutParam(tx, experiment, name, json, replace)
                               : notices.Loss("not stored: " + Message(valid)));
  }
  return OkStatus();
}

}  // namespace trackd
