#include "client/cli/terminal.h"

#include <fmt/chrono.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "storage/base/text.h"

namespace trackd {
namespace {

bool StartsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

size_t Length(std::string_view text) { return std::ranges::count_if(text, StartsCharacter); }

std::string CutToTerminal(std::string line, int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0 || size.ws_col < 10 || Length(line) <= size.ws_col)
    return line;
  size_t end = 0;
  for (size_t kept = 0; kept < size.ws_col - 3U || !StartsCharacter(line[end]); ++end) {
    kept += StartsCharacter(line[end]) ? 1 : 0;
  }
  return line.substr(0, end) + "...";
}

}  // namespace

void Note(const std::string& text) { fmt::print(stderr, "track: {}\n", Printable(text)); }

void PrintLine(const std::string& text) {
  fmt::print("{}\n", Printable(text));
  std::fflush(stdout);
}

void PrintTable(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], Length(Printable(row[i])));
  }
  const bool on_terminal = isatty(STDOUT_FILENO) != 0;
  for (const std::vector<std::string>& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      line += cell + std::string(widths[i] - Length(cell) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", on_terminal ? CutToTerminal(line, STDOUT_FILENO) : line);
  }
}

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string DateText(double time) {
  constexpr double kYear9999 = 2.5e11;
  const auto seconds = static_cast<std::time_t>(std::clamp(time, 0.0, kYear9999));
  return fmt::format("{:%Y-%m-%d %H:%M:%S}", fmt::localtime(seconds));
}

void TerminalReporter::Begin(std::string task, int64_t total) {
  task_ = std::move(task);
  total_ = total;
  bytes_ = 0;
}

void TerminalReporter::ClearLine() {
  if (std::exchange(line_shown_, false)) fmt::print(stderr, "\r\033[K");
}

void TerminalReporter::Progress(int64_t bytes) {
  bytes_ += bytes;
  const bool on_terminal = isatty(STDERR_FILENO) != 0;
  if (since_shown_.elapsed() < Seconds(on_terminal ? 0.2 : 5)) return;
  since_shown_.Restart();
  const std::string text = fmt::format("{}: {}{}", task_, HumanSize(bytes_),
                                       total_ > 0 ? " of " + HumanSize(total_) : "");
  if (!on_terminal) return Note(text);
  fmt::print(stderr, "\r\033[K{}", CutToTerminal(Printable(text), STDERR_FILENO));
  line_shown_ = true;
}

void TerminalReporter::Warn(const std::string& text) {
  ClearLine();
  Note(text);
}

void TerminalReporter::Loss(const std::string& text) {
  lost_any_ = true;
  Warn(text);
}

}  // namespace trackd
