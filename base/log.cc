#include "base/log.h"

#include <nlohmann/json.hpp>
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <memory>
#include <string>

#include "base/status.h"
#include "base/text.h"
#include "base/token.h"

namespace trackd {
namespace {

constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                spdlog::level::err};

struct Output {
  Output() { Use(LogFormat::kLogfmt); }

  void Use(LogFormat chosen) {
    format = chosen;
    logger.set_pattern(format == LogFormat::kJson ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l"%v})"
                                                  : "time=%Y-%m-%dT%T.%eZ level=%l%v",
                       spdlog::pattern_time_type::utc);
  }

  spdlog::logger logger{"trackd", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  LogFormat format = LogFormat::kLogfmt;
};

Output& TheOutput() {
  static Output output;
  return output;
}

std::string Field(std::string_view name, std::string_view value) {
  const std::string text = WithoutTokens(Printable(value));
  const std::string quoted = nlohmann::json(text).dump();
  if (TheOutput().format == LogFormat::kJson) return fmt::format(R"(,"{}":{})", name, quoted);
  return fmt::format(
      " {}={}", name,
      text.empty() || text.find_first_of(" \"=\\") != std::string::npos ? quoted : text);
}

}  // namespace

void SetUpLog(LogFormat format, LogLevel lowest) {
  TheOutput().Use(format);
  TheOutput().logger.set_level(kLevels.at(static_cast<size_t>(lowest)));
}

bool IsLogged(LogLevel level) {
  return TheOutput().logger.should_log(kLevels.at(static_cast<size_t>(level)));
}

void Log(LogLevel level, std::string_view event, LogFields fields) {
  if (!IsLogged(level)) return;
  std::string line = Field("event", event);
  for (const auto& [name, value] : fields) line += Field(name, value);
  TheOutput().logger.log(kLevels.at(static_cast<size_t>(level)), line);
}

}  // namespace trackd
