#include "client/track/commands/child/console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "client/track/terminal/terminal.h"

namespace trackd {
namespace {

bool LeadToOnePlace(int a, int b) {
  struct stat first{};
  struct stat second{};
  return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

// The ends to read from and to write to; negative after an error.
std::array<int, 2> OpenTerminalLike(int model) {
  const int ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (ours < 0 || unlockpt(ours) != 0) return {ours, -1};
  const int theirs = open(ptsname(ours), O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (termios settings{}; tcgetattr(model, &settings) == 0) {
    settings.c_oflag &= ~static_cast<tcflag_t>(OPOST);  // The real terminal does that.
    tcsetattr(theirs, TCSANOW, &settings);
  }
  return {ours, theirs};
}

bool WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd room{.fd = fd, .events = POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace

StatusOr<Console> Console::Open(ConsoleFile copy, SecretsInbox& inbox) {
  Console console(std::move(copy), inbox);
  if (LeadToOnePlace(STDOUT_FILENO, STDERR_FILENO)) {
    RETURN_IF_ERROR(console.AddChannel({STDOUT_FILENO, STDERR_FILENO}));
  } else {
    RETURN_IF_ERROR(console.AddChannel({STDOUT_FILENO}));
    RETURN_IF_ERROR(console.AddChannel({STDERR_FILENO}));
  }
  console.CopyWindowSize();
  return console;
}

Status Console::AddChannel(std::vector<int> outputs) {
  std::array<int, 2> ends = {-1, -1};
  if (isatty(outputs.front()) != 0) {
    ends = OpenTerminalLike(outputs.front());
  } else if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    ends = {-1, -1};
  }
  channels_.push_back({std::move(outputs), Descriptor(ends[0]), Descriptor(ends[1])});
  if (ends[1] < 0 || fcntl(channels_.back().from_child.get(), F_SETFL, O_NONBLOCK) != 0)
    return FileError("capture", "the output", errno);
  return OkStatus();
}

std::map<int, int> Console::redirections() const {
  std::map<int, int> redirections;
  for (const Channel& channel : channels_) {
    for (const int output : channel.outputs) redirections[output] = channel.childs_end.get();
  }
  return redirections;
}

void Console::ChildHasStarted() {
  for (Channel& channel : channels_) channel.childs_end = Descriptor();
}

std::vector<int> Console::fds() const {
  std::vector<int> fds;
  fds.reserve(channels_.size());
  for (const Channel& channel : channels_) fds.push_back(channel.from_child.get());
  return fds;
}

void Console::Pump() {
  std::erase_if(channels_, [this](const Channel& channel) {
    std::array<char, 1 << 16> buffer;
    const ssize_t size = read(channel.from_child.get(), buffer.data(), buffer.size());
    if (size <= 0) return size == 0 || (errno != EAGAIN && errno != EINTR);
    const std::string_view bytes(buffer.data(), static_cast<size_t>(size));
    Copy(bytes, channel.outputs.front() == STDERR_FILENO ? ConsoleFile::Stream::kError
                                                         : ConsoleFile::Stream::kOutput);
    // If our reader has gone, the child finds that its own has.
    return !WriteAll(channel.outputs.front(), bytes);
  });
}

void Console::Copy(std::string_view bytes, ConsoleFile::Stream stream) {
  if (!copy_) return;
  // Only after reading: the child sends a secret before it can print it.
  inbox_->Receive();
  if (const Status copied = copy_->Append(bytes, stream); !copied.ok()) Note(Message(copied));
}

void Console::CopyWindowSize() const {
  for (const Channel& channel : channels_) {
    if (winsize size{}; ioctl(channel.outputs.front(), TIOCGWINSZ, &size) == 0) {
      ioctl(channel.from_child.get(), TIOCSWINSZ, &size);
    }
  }
}

}  // namespace trackd
