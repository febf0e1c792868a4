// Stands in for the library of NVIDIA's driver, with three GPUs. The second cannot tell its power.
// The first has a MIG instance.

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace {

constexpr int kOk = 0;
constexpr int kInvalidArgument = 2;
constexpr int kNotSupported = 3;

struct Gpu {
  unsigned percent;
  const char* uuid;
};
constexpr std::array<Gpu, 3> kGpus = {{{10, "GPU-aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"},
                                       {20, "GPU-bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb"},
                                       {30, "GPU-cccccccc-cccc-cccc-cccc-cccccccccccc"}}};
constexpr Gpu kInstance = {0, "MIG-dddddddd-dddd-dddd-dddd-dddddddddddd"};

}  // namespace

extern "C" {

int nvmlInit_v2() { return kOk; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = kGpus.size();
  return kOk;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const Gpu** gpu) {
  if (index >= kGpus.size()) return kInvalidArgument;
  *gpu = &kGpus[index];
  return kOk;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, const Gpu** gpu) {
  for (const Gpu* known : {kGpus.data(), &kGpus[1], &kGpus[2], &kInstance}) {
    if (std::string_view(uuid) != known->uuid) continue;
    *gpu = known;
    return kOk;
  }
  return kInvalidArgument;
}

int nvmlDeviceGetUUID(const Gpu* gpu, char* uuid, unsigned size) {
  std::strncpy(uuid, gpu->uuid, size);
  return kOk;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(const Gpu* instance, const Gpu** gpu) {
  return instance == &kInstance ? nvmlDeviceGetHandleByIndex_v2(0, gpu) : kInvalidArgument;
}

int nvmlDeviceGetUtilizationRates(const Gpu* gpu, std::array<unsigned, 2>* gpu_and_memory) {
  *gpu_and_memory = {gpu->percent, 99};
  return gpu == &kInstance ? kNotSupported : kOk;
}

int nvmlDeviceGetMemoryInfo(const Gpu* gpu, std::array<uint64_t, 3>* total_free_used) {
  *total_free_used = {8ULL << 30, 5ULL << 30, (gpu == &kInstance ? 1ULL : 3ULL) << 30};
  return kOk;
}

int nvmlDeviceGetPowerUsage(const Gpu* gpu, unsigned* milliwatts) {
  *milliwatts = 250'000;
  return gpu == &kGpus[1] || gpu == &kInstance ? kNotSupported : kOk;
}

int nvmlDeviceGetTemperature(const Gpu* gpu, int sensor, unsigned* celsius) {
  *celsius = 61;
  return sensor == 0 && gpu != &kInstance ? kOk : kInvalidArgument;
}
}
