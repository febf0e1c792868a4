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
  // Those that CUDA shows to a process with this environment. None where the library is missing.
  static Gpus Find();

  // Adds what they can tell.
  void Read(Readings& readings) const;

 private:
  // Stays loaded: the agent ends without cleaning up.
  void* library_ = nullptr;
  // NVML's handles, in the order in which CUDA numbers them. Null for one that NVML lacks.
  std::vector<void*> devices_;
};

}  // namespace trackd
