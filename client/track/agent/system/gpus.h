#pragma once

#include <map>
#include <string>
#include <vector>

namespace trackd {

inline constexpr double kGiB = 1 << 30;

// Readings by tag.
using Readings = std::map<std::string, double>;

// NVIDIA's GPUs, through the NVML library of their driver.
class Gpus {
 public:
  // Finds the GPUs that CUDA would show to a process with this environment. Finds none if the NVML
  // library is missing.
  static Gpus Find();

  // Adds the readings that the GPUs provide.
  void Read(Readings& readings) const;

 private:
  // Never unloaded, because the agent exits without cleaning up.
  void* library_ = nullptr;
  // NVML's handles, in the order in which CUDA numbers them. Null for one that NVML lacks.
  std::vector<void*> devices_;
};

}  // namespace trackd
