#include "client/spool/known_secrets.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "base/secrets/blanking.h"
#include "base/text.h"
#include "client/common/settings.h"

namespace trackd {
namespace {

constexpr size_t kMostSecrets = 1000;
constexpr std::string_view kInboxName = "secrets.pipe";

// Each change makes a new one. None is freed, since another thread may still be reading it.
struct SecretList {
  std::vector<std::string> values;
  const SecretList* previous = nullptr;
};

std::atomic<const SecretList*> newest_list;

// Opened for both, a pipe neither waits for the other end nor raises SIGPIPE.
Descriptor OpenPipe(const Path& path) {
  return Descriptor(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW));
}

void TellEnclosingRun(std::span<const std::string> values) {
  const std::optional<std::string> folder = GetEnv(kEnclosingRunVariable);
  if (!folder) return;
  const Descriptor pipe = OpenPipe(Path(*folder) / kInboxName);
  if (struct stat info{}; fstat(pipe.get(), &info) != 0 || !S_ISFIFO(info.st_mode)) return;
  for (const std::string& value : values) {
    // With the zero that ends it.
    if (write(pipe.get(), value.c_str(), value.size() + 1) < 0) return;
  }
}

// Returns those that are new.
std::span<const std::string> Add(const std::vector<std::string>& values) {
  if (values.empty()) return {};
  while (true) {
    const SecretList* current = newest_list;
    auto list = std::make_unique<SecretList>(current != nullptr ? *current : SecretList());
    list->previous = current;
    const size_t before = list->values.size();
    for (const std::string& value : values) {
      if (list->values.size() < kMostSecrets && value.size() <= kLongestSecret &&
          value.find_first_not_of('*') != std::string::npos &&
          std::ranges::count(list->values, value) == 0)
        list->values.push_back(value);
    }
    if (list->values.size() == before) return {};
    if (newest_list.compare_exchange_strong(current, list.get()))
      return std::span(list.release()->values).subspan(before);
  }
}

}  // namespace

std::span<const std::string> KnownSecrets() {
  const SecretList* list = newest_list;
  return list != nullptr ? list->values : std::span<const std::string>();
}

void RememberSecrets(const std::vector<std::string>& values) {
  if (const std::span added = Add(values); !added.empty()) TellEnclosingRun(added);
}

std::string WithoutSecrets(std::string text) {
  return Blanker(KnownSecrets()).Prose(std::move(text));
}

SecretsInbox::SecretsInbox(const RunFolder& run) : path_(run.path() / kInboxName) {
  if (mkfifo(path_.c_str(), 0600) == 0) pipe_ = OpenPipe(path_);
}

SecretsInbox::~SecretsInbox() { unlink(path_.c_str()); }

void SecretsInbox::Receive() {
  std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = read(pipe_.get(), buffer.data(), buffer.size())) > 0;) {
    unfinished_.append(buffer.data(), static_cast<size_t>(size));
    const std::vector<std::string_view> values = Split(unfinished_, '\0');
    Add({values.begin(), values.end() - 1});
    unfinished_ = std::string(values.back());
  }
}

}  // namespace trackd
