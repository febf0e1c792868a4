#include "storage/logdir/feed.h"

namespace trackd {

StatusOr<v1::ListExperimentsResponse> ListAllExperiments(Feed& feed,
                                                         v1::ListExperimentsRequest request) {
  ASSIGN_OR_RETURN(v1::ListExperimentsResponse all, feed.ListExperiments(request));
  while (!all.next_page_token().empty()) {
    request.set_page_token(all.next_page_token());
    ASSIGN_OR_RETURN(const v1::ListExperimentsResponse page, feed.ListExperiments(request));
    all.mutable_experiments()->MergeFrom(page.experiments());
    all.set_next_page_token(page.next_page_token());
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
    if (piece.data().empty()) return Damaged("log file {} is shorter than listed", file_id);
    RETURN_IF_ERROR(consume(std::string_view(piece.data()).substr(0, end - begin)));
    begin += std::ssize(piece.data());
  }
  return OkStatus();
}

}  // namespace trackd
