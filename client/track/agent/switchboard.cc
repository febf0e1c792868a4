#include "client/track/agent/switchboard.h"

#include <algorithm>

#include "base/text.h"

namespace trackd {
namespace {

using Type = AgentMessage::Type;

constexpr size_t kMaxUnheard = 300;
// Trouble that comes back sooner is the same spell.
constexpr Seconds kSpellGap{60};

std::string OpenedText(const v1::OpenWriterResponse& opened, const std::string& page_url) {
  std::string start = opened.experiment().id() + " " + page_url;
  if (!opened.has_previous_step()) return start;
  return fmt::format("{} {} {} {:d}", start, opened.previous_step(), opened.previous_started_at(),
                     opened.previous_ended());
}

}  // namespace

void Switchboard::Watch(std::vector<pollfd>& watched) {
  const std::lock_guard lock(mutex_);
  if (listener_) watched.push_back({.fd = listener_->fd(), .events = POLLIN});
  for (const Caller& caller : callers_)
    watched.push_back({.fd = caller.connection.fd(), .events = POLLIN});
}

void Switchboard::Serve() {
  const std::lock_guard lock(mutex_);
  while (std::optional<AgentConnection> connection = listener_ ? listener_->Accept() : std::nullopt)
    callers_.push_back({*std::move(connection)});
  callers_.remove_if([this](Caller& caller) { return !Hear(caller); });
  SendUnheard();
}

void Switchboard::Close() {
  const std::lock_guard lock(mutex_);
  listener_.reset();
  callers_.clear();
}

bool Switchboard::Hear(Caller& caller) {
  while (true) {
    const StatusOr<std::optional<AgentMessage>> received = caller.connection.Receive(Seconds(0));
    if (!received.ok()) return false;
    const std::optional<AgentMessage>& message = *received;
    if (!message) return true;
    if (message->type == Type::kHello) {
      for (Caller& other : callers_) {
        other.listens = &other == &caller;
        other.told = 0;
      }
    } else if (message->type == Type::kHeard) {
      const size_t count = std::min(ParseNumber<size_t>(message->text).value_or(0), caller.told);
      unheard_.erase(unheard_.begin(), unheard_.begin() + static_cast<int64_t>(count));
      caller.told -= count;
    } else if (message->type == Type::kFlush) {
      caller.flush = ++flushes_;
      on_flush_();
    }
  }
}

void Switchboard::Greet(const StatusOr<v1::OpenWriterResponse>& opened,
                        const std::string& page_url) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(greeted_, true)) return;
  if (opened.ok()) {
    unheard_.push_back({Type::kOpened, OpenedText(*opened, page_url)});
  } else {
    const bool lasting = absl::IsInvalidArgument(opened.status()) ||
                         absl::IsUnimplemented(opened.status()) ||
                         absl::IsUnauthenticated(opened.status()) ||
                         absl::IsPermissionDenied(opened.status()) || IsDeleted(opened.status());
    unheard_.push_back({lasting ? Type::kRejected : Type::kUnreachable, Message(opened.status())});
    troubles_[opened.status().code()].Restart();  // The library warns of it.
  }
  SendUnheard();
}

void Switchboard::Trouble(const Status& status) {
  const std::lock_guard lock(mutex_);
  if (!greeted_) return;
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
  if (greeted_) loss_ = text;
  Tell({greeted_ ? Type::kLoss : Type::kWarning, text});
}

void Switchboard::Tell(AgentMessage message) {
  if (unheard_.size() < kMaxUnheard) unheard_.push_back(std::move(message));
  SendUnheard();
}

void Switchboard::SendUnheard() {
  for (Caller& caller : callers_) {
    while (caller.listens && caller.told < unheard_.size() &&
           caller.connection.Send(unheard_[caller.told]))
      ++caller.told;
  }
}

}  // namespace trackd
