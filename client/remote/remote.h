#pragma once

#include <memory>

#include "client/spool/settings.h"
#include "storage/logdir/feed.h"
#include "trackd/v1/service.pb.h"

namespace trackd {

// A server's API, as service.proto specifies it. Each call has a deadline and is tried once;
// Unavailable means that the server was not reached or did not answer. The embedded server is
// started when it is needed. Thread-safe.
class Remote final : public Feed {
 public:
  // Connects at the first call.
  explicit Remote(Destination destination);
  ~Remote() override;

  const Destination& destination() const;

  StatusOr<v1::HelloResponse> Hello();
  StatusOr<v1::OpenWriterResponse> OpenWriter(const v1::OpenWriterRequest& request);
  StatusOr<v1::AppendPointsResponse> AppendPoints(const v1::AppendPointsRequest& request);
  StatusOr<v1::EndWriterResponse> EndWriter(const v1::EndWriterRequest& request);
  StatusOr<v1::FindMissingChunksResponse> FindMissingChunks(
      const v1::FindMissingChunksRequest& request);
  StatusOr<v1::PutChunksResponse> PutChunks(const v1::PutChunksRequest& request);
  StatusOr<v1::GetChunksResponse> GetChunks(const v1::GetChunksRequest& request);
  StatusOr<v1::CommitCheckpointResponse> CommitCheckpoint(
      const v1::CommitCheckpointRequest& request);
  StatusOr<v1::FindLogFileResponse> FindLogFile(const v1::FindLogFileRequest& request);
  StatusOr<v1::AppendLogFileResponse> AppendLogFile(const v1::AppendLogFileRequest& request);
  StatusOr<v1::ListExperimentsResponse> ListExperiments(
      const v1::ListExperimentsRequest& request) override;
  StatusOr<v1::FindExperimentResponse> FindExperiment(const v1::FindExperimentRequest& request);
  StatusOr<v1::DescribeExperimentResponse> DescribeExperiment(
      const v1::DescribeExperimentRequest& request) override;
  StatusOr<v1::ListLogFilesResponse> ListLogFiles(const v1::ListLogFilesRequest& request);
  StatusOr<v1::ReadLogFileResponse> ReadLogFile(const v1::ReadLogFileRequest& request) override;
  StatusOr<v1::Changes> ReadChanges(const v1::ReadChangesRequest& request) override;
  // All pieces as one.
  StatusOr<v1::Points> ReadScalars(const v1::ReadScalarsRequest& request);

 private:
  class Connection;
  const std::unique_ptr<Connection> connection_;
};

}  // namespace trackd
