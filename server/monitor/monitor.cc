#include "server/monitor/monitor.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>

#include "base/address.h"
#include "base/text.h"
#include "storage/tables/chunks.h"
#include "storage/tables/sources.h"

namespace trackd {
namespace {

using prometheus::MetricType;

// What is read off the subjects at each scrape.
class Readings final : public prometheus::Collectable {
 public:
  explicit Readings(Monitor::Subjects subjects) : subjects_(subjects) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    std::vector<prometheus::MetricFamily> all;
    const auto add = [&](const char* name, const char* help, auto value,
                         MetricType type = MetricType::Gauge) {
      prometheus::ClientMetric metric;
      metric.gauge.value = metric.counter.value = static_cast<double>(value);
      all.push_back({name, help, type, {metric}});
    };
    Store& store = subjects_.store;
    add("trackd_export_lag_seconds", "For how long the export has been behind the store.",
        subjects_.background.ExportLag().count());
    add("trackd_task_failures_total", "Failures of export, compaction and other background work.",
        subjects_.background.failures(), MetricType::Counter);
    if (const auto count = store.database().ReadValue(db::CountRunningWriters); count.ok())
      add("trackd_running_writers", "Processes that are logging.", *count);
    if (const auto count = store.database().ReadValue(db::CountDamagedChunks); count.ok())
      add("trackd_damaged_chunks", "Chunks that were found damaged and are not healed.", *count);
    if (const auto size = store.database().MeasureSize(); size.ok())
      add("trackd_database_bytes", "The size of the database.", *size);
    std::error_code error;
    if (const auto disk = std::filesystem::space(store.folder(), error); !error) {
      add("trackd_disk_free_bytes", "What is left of the data folder's disk.", disk.available);
      add("trackd_disk_size_bytes", "The size of the data folder's disk.", disk.capacity);
    }
    if (subjects_.tls != nullptr)
      add("trackd_certificate_expiry_timestamp_seconds", "When the certificate in use expires.",
          subjects_.tls->expires_at());
    return all;
  }

 private:
  const Monitor::Subjects subjects_;
};

class PrometheusMonitor final : public Monitor {
 public:
  // Throws if it cannot listen.
  PrometheusMonitor(std::string address, Subjects subjects)
      : address_(std::move(address)),
        readings_(std::make_shared<Readings>(subjects)),
        exposer_(address_, /*num_threads=*/2) {
    exposer_.RegisterCollectable(registry_);
    exposer_.RegisterCollectable(readings_);
    address_ = fmt::format("{}:{}", address_.substr(0, address_.rfind(':')),
                           exposer_.GetListeningPorts().at(0));
  }

  std::string address() const override { return address_; }

  void Count(const CallRecord& call) override {
    static const prometheus::Histogram::BucketBoundaries kSeconds = {0.001, 0.005, 0.025, 0.1,
                                                                     0.5,   2.5,   10};
    const std::string name(call.name);
    calls_.Add({{"call", name}, {"code", absl::StatusCodeToString(call.code)}}).Increment();
    durations_.Add({{"call", name}}, kSeconds).Observe(call.took.count());
    bytes_.Add({{"call", name}}).Increment(static_cast<double>(call.request_bytes));
    points_.Increment(static_cast<double>(call.points));
  }

 private:
  using Counters = prometheus::Family<prometheus::Counter>;

  Counters& NewCounters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(*registry_);
  }

  std::string address_;
  const std::shared_ptr<prometheus::Registry> registry_ = std::make_shared<prometheus::Registry>();
  const std::shared_ptr<Readings> readings_;
  Counters& calls_ = NewCounters("trackd_calls_total", "Calls, by their gRPC status.");
  Counters& bytes_ =
      NewCounters("trackd_received_bytes_total", "The size of requests that succeeded.");
  prometheus::Counter& points_ =
      NewCounters("trackd_received_points_total", "Logged scalars that were acknowledged.").Add({});
  prometheus::Family<prometheus::Histogram>& durations_ = prometheus::BuildHistogram()
                                                              .Name("trackd_call_duration_seconds")
                                                              .Help("How long calls took.")
                                                              .Register(*registry_);
  // Last, so that it stops first.
  prometheus::Exposer exposer_;
};

}  // namespace

StatusOr<std::unique_ptr<Monitor>> Monitor::Start(const std::string& address, Subjects subjects) {
  RETURN_IF_ERROR(CheckAddress("--metrics", address));
  try {
    return std::make_unique<PrometheusMonitor>(address, subjects);
  } catch (const std::exception&) {
    return MakeError(StatusCode::kUnavailable,
                     "cannot serve metrics on {}: it is in use, or is not an address of this "
                     "machine; give another --metrics",
                     Printable(address));
  }
}

}  // namespace trackd
