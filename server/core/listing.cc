#include "server/core/listing.h"

#include <algorithm>
#include <cmath>

#include "server/core/field_values.h"
#include "server/core/filter.h"
#include "server/core/filter_match.h"
#include "server/core/metrics.h"
#include "storage/metadata/experiments.h"

namespace trackd {
namespace {

constexpr int kMaxPageSize = 1000;
constexpr size_t kMaxPageBytes = 3 << 20;
constexpr int kMaxSortKeys = 16;

// Orders the experiments that match by their sort keys; equals stay as they were added.
class Sorter {
 public:
  Sorter(const std::vector<SortKey>& keys, Fields& fields) : keys_(keys) {
    for (const SortKey& key : keys) readers_.push_back(&fields.ReaderOf(key.field));
  }

  Status Add(int64_t experiment) {
    experiments_.push_back(experiment);
    for (const FieldReader* read : readers_) {
      found_.clear();
      RETURN_IF_ERROR((*read)(experiment, found_));
      const auto* number = found_.empty() ? nullptr : std::get_if<long double>(&found_.front());
      const bool missing = found_.empty() || (number != nullptr && std::isnan(*number));
      values_.push_back(missing ? FilterValue() : std::move(found_.front()));
    }
    return OkStatus();
  }

  size_t size() const { return experiments_.size(); }

  // The first `count` of those that come after `previous`, which is 0 or was added.
  std::vector<int64_t> First(size_t count, int64_t previous) const {
    const auto precedes = [this](size_t a, size_t b) { return Precedes(a, b); };
    const size_t start = std::ranges::find(experiments_, previous) - experiments_.begin();
    std::vector<size_t> places;
    for (size_t place = 0; place < size(); ++place) {
      if (start == size() || Precedes(start, place)) places.push_back(place);
    }
    count = std::min(count, places.size());
    std::ranges::partial_sort(places, places.begin() + static_cast<ptrdiff_t>(count), precedes);
    std::vector<int64_t> first(count);
    for (size_t i = 0; i < count; ++i) first[i] = experiments_[places[i]];
    return first;
  }

 private:
  bool Precedes(size_t a, size_t b) const {
    for (size_t k = 0; k < keys_.size(); ++k) {
      const FilterValue& left = values_[a * keys_.size() + k];
      const FilterValue& right = values_[b * keys_.size() + k];
      if (left == right) continue;
      if (left.index() == 0 || right.index() == 0) return right.index() == 0;
      return keys_[k].descending ? right < left : left < right;
    }
    return a < b;
  }

  const std::vector<SortKey>& keys_;
  std::vector<const FieldReader*> readers_;
  std::vector<int64_t> experiments_;
  std::vector<FilterValue> values_;  // One for each experiment and key; null if missing.
  FieldValues found_;
};

// Both return up to `count` experiments.

StatusOr<std::vector<int64_t>> ChooseNewest(Transaction& tx,
                                            const v1::ListExperimentsRequest& request,
                                            const Predicate& matches, size_t count) {
  std::vector<int64_t> chosen;
  RETURN_IF_ERROR(
      db::ScanExperiments(tx, {request.project(), request.changed_after(), request.page_token()},
                          [&](int64_t experiment) -> StatusOr<bool> {
                            ASSIGN_OR_RETURN(const bool wanted, matches(experiment));
                            if (wanted) chosen.push_back(experiment);
                            return chosen.size() < count;
                          }));
  return chosen;
}

StatusOr<std::vector<int64_t>> ChooseSorted(Transaction& tx,
                                            const v1::ListExperimentsRequest& request,
                                            const Predicate& matches, size_t count,
                                            Sorter& sorter) {
  int64_t previous = 0;
  if (!request.page_token().empty()) {
    ASSIGN_OR_RETURN(const db::Experiment last, db::GetExperiment(tx, request.page_token()));
    previous = last.id;
  }

  RETURN_IF_ERROR(db::ScanExperiments(
      tx, {request.project(), request.changed_after(), "", previous},
      [&](int64_t experiment) -> StatusOr<bool> {
        ASSIGN_OR_RETURN(const bool wanted,
                         experiment == previous ? StatusOr<bool>(true) : matches(experiment));

        if (wanted) RETURN_IF_ERROR(sorter.Add(experiment));
        return true;
      }));

  return sorter.First(count, previous);
}

Status FillPage(Transaction& tx, const std::vector<int64_t>& chosen, int page_size,
                bool with_details, v1::ListExperimentsResponse& response) {
  size_t bytes = 0;
  for (const int64_t id : chosen) {
    if (response.experiments_size() == page_size || bytes > kMaxPageBytes) {
      response.set_next_page_token(response.experiments().rbegin()->id());
      break;
    }
    ASSIGN_OR_RETURN(db::Experiment experiment, db::GetExperiment(tx, id));
    if (with_details) RETURN_IF_ERROR(LoadDetails(tx, experiment, MetricDepth::kQuick));
    bytes += experiment.info.ByteSizeLong();
    *response.add_experiments() = std::move(experiment.info);
  }
  return OkStatus();
}

}  // namespace

StatusOr<v1::ListExperimentsResponse> ListExperiments(Store& store,
                                                      const v1::ListExperimentsRequest& request) {
  const int page_size =
      request.page_size() > 0 ? std::min(request.page_size(), kMaxPageSize) : kMaxPageSize;
  Filter filter{.kind = Filter::Kind::kAll};
  for (const std::string& text : request.filters()) {
    ASSIGN_OR_RETURN(filter.operands.emplace_back(), ParseFilter(text, store.Now()));
  }
  if (request.sort_size() > kMaxSortKeys) return Invalid("give {} sort keys at most", kMaxSortKeys);
  std::vector<SortKey> keys;
  for (const std::string& text : request.sort()) {
    ASSIGN_OR_RETURN(keys.emplace_back(), ParseSortKey(text));
  }
  v1::ListExperimentsResponse response;
  RETURN_IF_ERROR(store.database().Read([&](Transaction& tx) -> Status {
    ASSIGN_OR_RETURN(const db::StoreInfo info, db::GetStoreInfo(tx));
    response.set_store_id(info.id);
    response.set_revision(info.revision);
    Fields fields(tx);
    const Predicate matches = ToPredicate(filter, fields);
    Sorter sorter(keys, fields);
    // One more tells whether there is another page.
    const auto count = static_cast<size_t>(page_size) + 1;
    ASSIGN_OR_RETURN(const std::vector<int64_t> chosen,
                     keys.empty() ? ChooseNewest(tx, request, matches, count)
                                  : ChooseSorted(tx, request, matches, count, sorter));
    RETURN_IF_ERROR(FillPage(tx, chosen, page_size, !request.omit_params(), response));
    if (!request.page_token().empty() || request.changed_after() > 0) return OkStatus();
    if (!keys.empty() || chosen.size() < count)
      response.set_total(static_cast<int64_t>(std::max(sorter.size(), chosen.size())));
    if (keys.empty() && !chosen.empty()) return OkStatus();
    ASSIGN_OR_RETURN(const std::vector<std::string> remarks, fields.DescribeUnknown());
    for (const std::string& remark : remarks) response.add_notices()->set_text(remark);
    return OkStatus();
  }));
  return response;
}

}  // namespace trackd
