#include "storage/export/feed.h"

namespace trackd {

StatusOr<v1::ListExperimentsResponse> ListAllExperiments(Feed& feed,
                                                         v1::ListExperimentsRequest request,
                                                         int64_t limit) {
  const auto next_page = [&](int64_t listed) {
    request.set_page_size(static_cast<int32_t>(std::min<int64_t>(limit - listed, INT32_MAX)));
    return feed.ListExperiments(request);
  };
  ASSIGN_OR_RETURN(v1::ListExperimentsResponse all, next_page(0));
  while (!all.next_after_id().empty() && all.experiments_size() < limit) {
    request.set_after_id(all.next_after_id());
    ASSIGN_OR_RETURN(v1::ListExperimentsResponse page, next_page(all.experiments_size()));
    for (v1::Experiment& experiment : *page.mutable_experiments())
      *all.add_experiments() = std::move(experiment);
    all.set_next_after_id(page.next_after_id());
  }
  return all;
}

Status CopyLogFile(Feed& feed, const std::string& file_id, int64_t begin, int64_t end,
                   absl::FunctionRef<Status(std::string_view)> consume) {
  v1::ReadLogFileRequest request;
  request.set_file_id(file_id);
  while (begin < end) {
    request.set_offset(begin);
    ASSIGN_OR_RETURN(const v1::ReadLogFileResponse piece, feed.ReadLogFile(request));
    if (piece.data().empty())
      return Damaged("log file {} is shorter than the size that the server lists", file_id);
    RETURN_IF_ERROR(consume(std::string_view(piece.data()).substr(0, end - begin)));
    begin += std::ssize(piece.data());
  }
  return OkStatus();
}

}  // namespace trackd
