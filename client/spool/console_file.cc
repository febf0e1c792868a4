#include "client/spool/console_file.h"

#include <fcntl.h>
#include <fmt/chrono.h>

#include "base/text.h"
#include "client/spool/known_secrets.h"

namespace trackd {
namespace {

constexpr Seconds kRedrawInterval{2};
constexpr Seconds kDeletionCheckInterval{1};
// It stays in the spool until the run ends.
constexpr int64_t kMostBytes = 1 << 30;

bool IsRedraw(std::string_view bytes) {
  return bytes.size() > 1 && bytes.front() == '\r' && bytes.find('\n') == std::string_view::npos;
}

}  // namespace

ConsoleFile::ConsoleFile(const RunFolder& run, const WriterManifest& writer) {
  const auto micros = static_cast<int64_t>(writer.started_at * 1e6);
  path_ = run.files() / fmt::format("console-{:%Y%m%d-%H%M%S}.{:06}{}log",
                                    fmt::gmtime(static_cast<time_t>(micros / 1'000'000)),
                                    micros % 1'000'000, writer.Signature());
}

Status ConsoleFile::Append(std::string_view bytes, Stream stream) {
  if (stopped_) return OkStatus();
  const bool flushes = bytes.empty();
  if (IsRedraw(bytes)) {
    held_redraw_ = std::exchange(bytes, "");
    redraw_stream_ = stream;
    if (since_redraw_ && since_redraw_->elapsed() < kRedrawInterval) return OkStatus();
    since_redraw_.emplace();
  }
  std::string text = Blanked(std::exchange(held_redraw_, ""), redraw_stream_);
  text += Blanked(bytes, stream);
  if (flushes) {
    for (StreamBlanker& blanker : blankers_) text += blanker.Flush(KnownSecrets());
  }
  const Status written = Write(text);
  // NotFound: the run has been delivered, or the spool was deleted and is not yet made again.
  if (written.ok() || absl::IsNotFound(written)) return OkStatus();
  stopped_ = true;
  return MakeError(written.code(), "console output is no longer stored: {}", Message(written));
}

Status ConsoleFile::Write(std::string_view bytes) {
  if (bytes.empty()) return OkStatus();
  if (file_ && since_check_.elapsed() > kDeletionCheckInterval) {
    since_check_.Restart();
    if (IsGone(path_)) file_.reset();
  }
  if (!file_) {
    mkdir(path_.parent_path().c_str(), kPrivateFolder);
    constexpr int kFlags = O_WRONLY | O_CREAT | O_APPEND;
    ASSIGN_OR_RETURN(File file, File::Open(path_, kFlags));
    file_.emplace(std::move(file), kFlags);
  }
  size_ += std::ssize(bytes);
  if (size_ > kMostBytes) return Invalid("it is larger than {}", HumanSize(kMostBytes));
  RETURN_IF_ERROR(CheckFileSizeLimit(path_, size_));
  return file_->Write(0, bytes);  // Linux appends, whatever the offset.
}

std::string ConsoleFile::Blanked(std::string_view bytes, Stream stream) {
  return bytes.empty() ? "" : blankers_.at(static_cast<size_t>(stream)).Pass(bytes, KnownSecrets());
}

}  // namespace trackd
