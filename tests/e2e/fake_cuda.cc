// Stands in for CUDA's driver library. CUDA_FAKE has a letter for each GPU that it reports: the one
// of which the UUID in fake_nvml.cc consists. Without that variable it fails to start.

#include <array>
#include <cstdlib>
#include <string>

namespace {

constexpr int kOk = 0;
constexpr int kUnknownError = 999;

std::string Letters() {
  const char* letters = std::getenv("CUDA_FAKE");
  return letters != nullptr ? letters : "";
}

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) { return Letters().empty() ? kUnknownError : kOk; }

int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(Letters().size());
  return kOk;
}

int cuDeviceGet(int* device, int number) {
  *device = Letters()[number] - 'a';
  return kOk;
}

int cuDeviceGetUuid_v2(std::array<unsigned char, 16>* uuid, int device) {
  uuid->fill(static_cast<unsigned char>(0xAA + (0x11 * device)));
  return kOk;
}
}
