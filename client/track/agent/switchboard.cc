#include "client/track/agent/switchboard.h"

#include <poll.h>

namespace trackd {
namespace {

using Type = AgentMessage::Type;

constexpr size_t kMaxUntold = 100;
// Trouble that comes back sooner is the same spell.
constexpr Seconds kSpellGap{60};

std::string OpenedText(const v1::OpenWriterResponse& opened, const std::string& page_url) {
  std::string start = opened.experiment().id() + " " + page_url;
  if (!opened.has_previous_step()) return start;
  return fmt::format("{} {} {} {:d}", start, opened.previous_step(), opened.previous_started_at(),
                     opened.previous_ended());
}

}  // namespace

bool Switchboard::Serve(Seconds timeout, int other_fd) {
  std::vector<pollfd> watched = {{.fd = other_fd, .events = POLLIN},
                                 {.fd = listener_.fd(), .events = POLLIN}};
  std::unique_lock lock(mutex_);
  for (const Caller& caller : callers_)
    watched.push_back({.fd = caller.connection.fd(), .events = POLLIN});
  lock.unlock();
  if (poll(watched.data(), watched.size(), static_cast<int>(timeout.count() * 1000)) <= 0)
    return false;

  pace_.NoteActivity();
  lock.lock();
  while (std::optional<AgentConnection> connection = listener_.Accept()) {
    callers_.push_back({*std::move(connection)});
  }
  callers_.remove_if([this](Caller& caller) { return !Hear(caller); });
  return watched.front().revents != 0;
}

bool Switchboard::Hear(Caller& caller) {
  const StatusOr<std::optional<AgentMessage>> received = caller.connection.Receive(Seconds(0));
  if (!received.ok()) return false;
  const std::optional<AgentMessage>& message = *received;
  if (message && message->type == Type::kHello) {
    caller.listens = true;
    for (const AgentMessage& untold : std::exchange(untold_, {})) caller.connection.Send(untold);
    if (greeting_) caller.connection.Send(*greeting_);
  } else if (message && message->type == Type::kFlush) {
    caller.flush = ++flushes_;
    on_flush_();
  }
  return true;
}

void Switchboard::Greet(const StatusOr<v1::OpenWriterResponse>& opened,
                        const std::string& page_url) {
  const std::lock_guard lock(mutex_);
  if (greeting_) return;
  if (opened.ok()) {
    greeting_ = {Type::kOpened, OpenedText(*opened, page_url)};
  } else {
    const bool lasting = absl::IsInvalidArgument(opened.status()) ||
                         absl::IsUnimplemented(opened.status()) ||
                         absl::IsUnauthenticated(opened.status()) ||
                         absl::IsPermissionDenied(opened.status()) || IsDeleted(opened.status());
    greeting_ = {lasting ? Type::kRejected : Type::kUnreachable, Message(opened.status())};
    troubles_[opened.status().code()].Restart();  // The library warns of it.
  }
  for (const Caller& caller : callers_) {
    if (caller.listens) caller.connection.Send(*greeting_);
  }
}

void Switchboard::Trouble(const Status& status) {
  const std::lock_guard lock(mutex_);
  if (!greeting_) return;
  const auto [since, is_first] = troubles_.try_emplace(status.code());
  if (is_first || since->second.elapsed() > kSpellGap) {
    Tell({Type::kWarning, Message(status) + "; training goes on, and its data waits in the spool"});
  }
  since->second.Restart();
}

uint64_t Switchboard::FlushesAsked() {
  const std::lock_guard lock(mutex_);
  return flushes_;
}

void Switchboard::AnswerFlushes(uint64_t asked) {
  const std::lock_guard lock(mutex_);
  for (Caller& caller : callers_) {
    if (caller.flush == 0 || caller.flush > asked) continue;
    caller.connection.Send({Type::kFlushed, loss_});
    caller.flush = 0;
  }
}

Seconds Switchboard::SinceProgress() {
  const std::lock_guard lock(mutex_);
  return since_progress_.elapsed();
}

void Switchboard::Progress(int64_t /*bytes*/) {
  const std::lock_guard lock(mutex_);
  since_progress_.Restart();
  if (since_progress_told_.elapsed() < Seconds(0.1)) return;
  since_progress_told_.Restart();
  for (const Caller& caller : callers_) {
    if (caller.flush != 0) caller.connection.Send({Type::kProgress});
  }
}

void Switchboard::Warn(const std::string& text) {
  const std::lock_guard lock(mutex_);
  Tell({Type::kWarning, text});
}

void Switchboard::Loss(const std::string& text) {
  const std::lock_guard lock(mutex_);
  // What is refused at the opening, such as a param, is a mistake in the call of init.
  if (greeting_) loss_ = text;
  Tell({greeting_ ? Type::kLoss : Type::kWarning, text});
}

void Switchboard::Tell(AgentMessage message) {
  bool told = false;
  for (const Caller& caller : callers_) told |= caller.listens && caller.connection.Send(message);
  if (!told && untold_.size() < kMaxUntold) untold_.push_back(std::move(message));
}

}  // namespace trackd
