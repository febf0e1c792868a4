#include "client/track/agent/system/gpus.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/status.h"
#include "base/text.h"

namespace trackd {
namespace {

// The layouts of nvmlUtilization_t and nvmlMemory_t.
struct Utilization {
  unsigned gpu, memory;
};
struct Memory {
  uint64_t total, free, used;
};

// Whether the library has the function, and that succeeds.
template <typename... Arguments>
bool Call(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

// Null if there is none.
void* FindByUuid(void* nvml, const std::string& uuid) {
  void* device = nullptr;
  return Call(nvml, "nvmlDeviceGetHandleByUUID", uuid.c_str(), &device) ? device : nullptr;
}

// CUDA numbers the fastest GPU first unless told otherwise, and NVML goes by the bus. So only a
// UUID means the same to both. Asking creates no context, and so takes no memory on a GPU.
std::optional<std::vector<void*>> FindThroughCuda(void* nvml) {
  void* cuda = dlopen("libcuda.so.1", RTLD_NOW);
  int count = 0;
  if (cuda == nullptr || !Call(cuda, "cuInit", 0U) || !Call(cuda, "cuDeviceGetCount", &count))
    return std::nullopt;
  std::vector<void*> devices;
  for (int number = 0; number < count; ++number) {
    int device = 0;
    std::array<char, 16> bytes{};
    // The second version gives a MIG instance's own UUID, the first that of its GPU.
    if (!Call(cuda, "cuDeviceGet", &device, number) ||
        !(Call(cuda, "cuDeviceGetUuid_v2", bytes.data(), device) ||
          Call(cuda, "cuDeviceGetUuid", bytes.data(), device)))
      return std::nullopt;
    std::string uuid = Hex({bytes.data(), bytes.size()});
    for (const size_t dash : {8, 13, 18, 23}) uuid.insert(dash, 1, '-');
    void* whole = FindByUuid(nvml, "GPU-" + uuid);
    devices.push_back(whole != nullptr ? whole : FindByUuid(nvml, "MIG-" + uuid));
  }
  return devices;
}

// `entry` is an index, a UUID, or the start of only one GPU's UUID. Null if it names none.
void* FindEntry(void* nvml, const std::vector<void*>& all, std::string_view entry) {
  while (entry.starts_with(' ')) entry.remove_prefix(1);
  while (entry.ends_with(' ')) entry.remove_suffix(1);
  if (const auto index = ParseNumber<size_t>(entry))
    return *index < all.size() ? all[*index] : nullptr;
  if (void* device = FindByUuid(nvml, std::string(entry))) return device;
  std::vector<void*> matches = all;
  std::erase_if(matches, [&](void* device) {
    constexpr unsigned kUuidBytes = 96;
    std::array<char, kUuidBytes> uuid{};
    return device == nullptr || !Call(nvml, "nvmlDeviceGetUUID", device, uuid.data(), kUuidBytes) ||
           !std::string_view(uuid.data()).starts_with(entry);
  });
  return matches.size() == 1 && entry.starts_with("GPU-") ? matches.front() : nullptr;
}

// For where CUDA does not answer. As for CUDA, the list ends before an entry that names no GPU, and
// is void if it names one twice.
std::vector<void*> FindThroughNvml(void* nvml, const char* visible) {
  unsigned count = 0;
  if (!Call(nvml, "nvmlDeviceGetCount_v2", &count)) return {};
  std::vector<void*> all(count);
  for (unsigned index = 0; index < count; ++index) {
    if (!Call(nvml, "nvmlDeviceGetHandleByIndex_v2", index, &all[index])) all[index] = nullptr;
  }
  if (visible == nullptr) return all;
  std::vector<void*> devices;
  for (const std::string_view entry : Split(visible, ',')) {
    void* device = FindEntry(nvml, all, entry);
    if (device == nullptr) break;
    if (std::ranges::count(devices, device) > 0) return {};
    devices.push_back(device);
  }
  return devices;
}

}  // namespace

Gpus Gpus::Find() {
  Gpus gpus;
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && (*visible == '\0' || *visible == '-')) return gpus;
  void* nvml = gpus.library_ = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (nvml == nullptr || !Call(nvml, "nvmlInit_v2")) return gpus;
  std::optional<std::vector<void*>> devices = FindThroughCuda(nvml);
  gpus.devices_ = devices ? *std::move(devices) : FindThroughNvml(nvml, visible);
  return gpus;
}

void Gpus::Read(Readings& readings) const {
  constexpr int kSensorOnChip = 0;
  for (size_t number = 0; number < devices_.size(); ++number) {
    void* device = devices_[number];
    if (device == nullptr) continue;
    const std::string prefix = fmt::format("gpu{}/", number);
    if (Utilization busy{}; Call(library_, "nvmlDeviceGetUtilizationRates", device, &busy))
      readings[prefix + "percent"] = busy.gpu;
    if (Memory memory{}; Call(library_, "nvmlDeviceGetMemoryInfo", device, &memory))
      readings[prefix + "memory_gib"] = static_cast<double>(memory.used) / kGiB;
    // A MIG instance has only its memory to itself.
    if (void* whole = nullptr;
        Call(library_, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle", device, &whole))
      device = whole;
    if (unsigned milliwatts = 0; Call(library_, "nvmlDeviceGetPowerUsage", device, &milliwatts))
      readings[prefix + "watts"] = milliwatts / 1e3;
    if (unsigned celsius = 0;
        Call(library_, "nvmlDeviceGetTemperature", device, kSensorOnChip, &celsius))
      readings[prefix + "celsius"] = celsius;
  }
}

}  // namespace trackd
