// Settings of gRPC that both ends of a connection share.
#pragma once

#include <absl/synchronization/mutex.h>

namespace trackd {

// Turns off Abseil's deadlock detection. Debian's build enables it, which slows every lock in gRPC.
inline void SpareDeadlockDetection() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

// How many bytes may be in flight in one call, and in one frame. The size is fixed, because gRPC's
// probing for it would double the packets of a job that logs only occasionally.
inline constexpr int kWindowBytes = 4 << 20;

// A failed call names its ErrorReason in this trailer, if it has one.
inline constexpr const char* kReasonKey = "trackd-reason";
// A server that is too busy for a call says in this trailer when to send it again.
inline constexpr const char* kPushbackKey = "grpc-retry-pushback-ms";

// A client pings a quiet connection this often during a call, to notice a server that vanished. The
// server must allow that, or it closes the connection.
inline constexpr int kClientPingMillis = 10'000;
inline constexpr int kShortestPingAllowedMillis = kClientPingMillis / 2;

}  // namespace trackd
