#include "server/api/access.h"

#include "server/core/access/tokens.h"
#include "server/core/read/scalars.h"
#include "base/text.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

using db::Owned;

// What a request needs of its token.
struct Rule {
  v1::Role role;
  // The project that it names, if it has such a field.
  std::string* project = nullptr;
  // What it names by id.
  std::optional<Owned> kind;
  std::string_view id;
  // That need not exist yet.
  bool may_be_new = false;
};

constexpr v1::Role kRead = v1::ROLE_READ;
constexpr v1::Role kWrite = v1::ROLE_WRITE;

Rule On(Owned kind, std::string_view id, v1::Role role) {
  return {.role = role, .kind = kind, .id = id};
}

template <typename Request, typename... Listed>
concept OneOf = (std::is_same_v<Request, Listed> || ...);

Rule RuleFor(v1::HelloRequest& /*request*/) { return {kRead}; }

Rule RuleFor(
    OneOf<v1::ListExperimentsRequest, v1::FindExperimentRequest, v1::FindCheckpointRequest,
          v1::GetChunksRequest, v1::ListTrashRequest, v1::MeasureUsageRequest> auto& request) {
  return {kRead, request.mutable_project()};
}

Rule RuleFor(
    OneOf<v1::DescribeExperimentRequest, v1::ReadScalarsRequest, v1::ListValueSeriesRequest,
          v1::ReadValuesRequest, v1::ListLogFilesRequest, v1::ReadChangesRequest> auto& request) {
  return On(Owned::kExperiment, request.experiment_id(), kRead);
}

Rule RuleFor(v1::ReadWriterPointsRequest& request) {
  return On(Owned::kWriter, request.writer_id(), kRead);
}

Rule RuleFor(v1::ReadLogFileRequest& request) {
  return On(Owned::kLogFile, request.file_id(), kRead);
}

Rule RuleFor(v1::OpenWriterRequest& request) {
  return {kWrite, request.mutable_experiment()->mutable_project(), Owned::kWriter,
          request.writer().id(), /*may_be_new=*/true};
}

Rule RuleFor(
    OneOf<v1::AppendPointsRequest, v1::EndWriterRequest, v1::FindLogFileRequest,
          v1::AppendLogFileRequest, v1::ResumeWriterRequest, v1::ClaimPathsRequest> auto& request) {
  return On(Owned::kWriter, request.writer_id(), kWrite);
}

Rule RuleFor(OneOf<v1::FindMissingChunksRequest, v1::PutChunksRequest> auto& request) {
  return {kWrite, request.mutable_project()};
}

Rule RuleFor(v1::CommitCheckpointRequest& request) {
  return On(Owned::kWriter, request.checkpoint().writer_id(), kWrite);
}

Rule RuleFor(v1::CommitProvenanceRequest& request) {
  return On(Owned::kWriter, request.provenance().writer_id(), kWrite);
}

Rule RuleFor(v1::EditCheckpointRequest& request) {
  return On(Owned::kCheckpoint, request.checkpoint_id(), kWrite);
}

Rule RuleFor(v1::EditExperimentRequest& request) {
  return request.has_writer_id() ? On(Owned::kWriter, request.writer_id(), kWrite)
                                 : On(Owned::kExperiment, request.experiment_id(), kWrite);
}

Rule RuleFor(v1::SetRetentionRequest& request) {
  const v1::Role role = request.dry_run() ? kRead : kWrite;
  return request.has_project() ? Rule{role, request.mutable_project()}
                               : On(Owned::kExperiment, request.experiment_id(), role);
}

Rule RuleFor(v1::SetTrashedRequest& request) {
  return request.has_checkpoint_id() ? On(Owned::kCheckpoint, request.checkpoint_id(), kWrite)
                                     : On(Owned::kExperiment, request.experiment_id(), kWrite);
}

Rule RuleFor(v1::CollectGarbageRequest& request) {
  return {v1::ROLE_ADMIN, request.mutable_project()};
}

Status Enforce(Transaction& tx, const Rule& rule, const db::Token& token) {
  if (token.role < rule.role) {
    return MakeError(StatusCode::kPermissionDenied,
                     "the token {} has the role {}, and this needs {}; ask for another",
                     Quoted(token.name), EnumName(v1::Role_Name(token.role)),
                     EnumName(v1::Role_Name(rule.role)));
  }
  if (token.project.empty()) return OkStatus();

  if (rule.project != nullptr && rule.project->empty()) *rule.project = token.project;
  if (rule.project != nullptr && *rule.project != token.project) {
    return MakeError(StatusCode::kPermissionDenied,
                     "the token {} is for the project {}, not {}; set TRACKD_PROJECT to that",
                     Quoted(token.name), Quoted(token.project), Quoted(*rule.project));
  }
  if (!rule.kind) return OkStatus();
  ASSIGN_OR_RETURN(const std::optional<std::string> owner,
                   db::FindProjectOf(tx, *rule.kind, rule.id));
  if (owner ? *owner == token.project : rule.may_be_new) return OkStatus();
  // The same whether or not another project has it.
  return NotFound("the project {} has nothing with the id {}", Quoted(token.project),
                  Quoted(rule.id));
}

}  // namespace

template <typename Request>
StatusOr<db::Token> Admit(Store& store, std::string_view secret, Request& request) {
  return store.database().ReadValue([&](Transaction& tx) -> StatusOr<db::Token> {
    ASSIGN_OR_RETURN(db::Token token, Authenticate(tx, secret, store.Now()));
    RETURN_IF_ERROR(Enforce(tx, RuleFor(request), token));
    if constexpr (std::is_same_v<Request, v1::OpenWriterRequest>) {
      if (!token.project.empty()) request.set_start_within_project(true);
      request.mutable_writer()->set_token_name(token.name);
    }
    return token;
  });
}

#define TRACKD_ADMIT(Name) \
  template StatusOr<db::Token> Admit(Store&, std::string_view, v1::Name##Request&);
TRACKD_UNARY_CALLS(TRACKD_ADMIT)
TRACKD_ADMIT(ReadScalars)
#undef TRACKD_ADMIT

}  // namespace trackd
