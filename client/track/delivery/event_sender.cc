#include "client/track/delivery/event_sender.h"

namespace trackd {

Status EventSender::Send() {
  const WriterFolder folder = session_.folder().writer(writer_.id);
  LogTarget target{session_.remote(), session_.reporter(), writer_.id};
  // Listed before any is looked at, so that a complete one is seen whole.
  for (const auto& [path, complete] : folder.ListEventFiles()) {
    const StatusOr<struct stat> info = Stat(path);
    if (!info.ok()) continue;
    LogFileSender& file =
        files_.try_emplace(path, path, path.lexically_relative(folder.events())).first->second;
    file.Observe(*info);
    // Of any other, only whole records: a torn one was never accepted.
    const Urgency urgency = complete ? Urgency::kFinal : Urgency::kFlush;
    if (file.IsPending(urgency)) {
      RETURN_IF_ERROR(session_.Open(writer_).status());
      RETURN_IF_ERROR(file.Send(target, urgency));
    }
    if (complete && !file.IsPending(urgency) && RemoveAll(path).ok()) files_.erase(path);
  }
  return OkStatus();
}

}  // namespace trackd
