#include "storage/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "storage/base/text.h"

namespace trackd {
namespace {

spdlog::logger& Logger() {
  static spdlog::logger logger("trackd", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return logger;
}

}  // namespace

void LogWarning(std::string_view message) { Logger().warn("{}", Printable(message)); }

}  // namespace trackd
