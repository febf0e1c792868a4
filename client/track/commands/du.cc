#include <algorithm>
#include <memory>
#include <optional>
#include <ranges>
#include <string>

#include "base/id.h"
#include "base/text.h"
#include "client/track/commands/command.h"
#include "client/track/commands/commands.h"
#include "client/track/query/finder.h"
#include "client/track/query/json.h"
#include "client/track/terminal/table.h"
#include "client/track/terminal/terminal.h"
#include "trackd/param.h"
#include "trackd/v1/service.pb.h"

namespace trackd {
namespace {

constexpr int64_t kRowsShown = 20;

class Du final : public Command {
 public:
  Du()
      : Command(
            "du", "Show how much disk space experiments use",
            "LOGICAL is the size of the checkpoints, code, logs and scalars as ordinary files.\n"
            "STORED is their size after compression and deduplication. Data that experiments share "
            "counts\n"
            "for each of them, but only once in the total.") {
    TakeProject();
    Option("-n,--limit", "N", &limit_,
           "Show only the N largest (default: 20 in a table, all in JSON)");
    TakeJson();
  }

  Status Run() override {
    using Item = v1::MeasureUsageResponse::Item;
    ASSIGN_OR_RETURN(const Finder finder, Connect());
    v1::MeasureUsageRequest request;
    request.set_project(finder.project());
    ASSIGN_OR_RETURN(const v1::MeasureUsageResponse usage, finder.remote().MeasureUsage(request));
    const auto shown = usage.items() | std::views::take(std::max<int64_t>(
                                           limit_.value_or(json_ ? INT32_MAX : kRowsShown), 0));
    const auto sizes = [](const v1::Usage& one) {
      return JsonFields{{"logical_bytes", one.logical_bytes()},
                        {"stored_bytes", one.stored_bytes()}};
    };
    if (json_) {
      const Param experiments = JsonList(shown, [&](const Item& item) {
        JsonFields fields = sizes(item.usage());
        fields.insert({{"id", item.experiment().id()},
                       {"project", item.experiment().project()},
                       {"name", item.experiment().name()},
                       {"checkpoints", item.checkpoints()}});
        return fields;
      });
      PrintJson(Param::Object({{"experiments", experiments},
                               {"total", Param::Object(sizes(usage.total()))},
                               {"trash", Param::Object(sizes(usage.trash()))}}));
      return OkStatus();
    }
    Rows rows;
    for (const Item& item : shown) {
      rows.push_back({{ShortId(item.experiment().id()), Style::kDim},
                      item.experiment().project(),
                      item.experiment().name(),
                      std::to_string(item.checkpoints()),
                      HumanSize(item.usage().logical_bytes()),
                      HumanSize(item.usage().stored_bytes())});
    }
    rows.push_back({"",
                    "",
                    {fmt::format("all {}", usage.items_size()), Style::kBold},
                    "",
                    HumanSize(usage.total().logical_bytes()),
                    HumanSize(usage.total().stored_bytes())});
    if (usage.trash().logical_bytes() > 0)
      rows.push_back({"",
                      "",
                      {"the trash", Style::kBold},
                      "",
                      HumanSize(usage.trash().logical_bytes()),
                      HumanSize(usage.trash().stored_bytes())});
    PrintTable({"ID", "PROJECT", "NAME", "CHECKPOINTS", "LOGICAL", "STORED"}, std::move(rows));
    return OkStatus();
  }

 private:
  std::optional<int64_t> limit_;
};

}  // namespace

void AddDu(Commands& commands) { commands.push_back(std::make_unique<Du>()); }

}  // namespace trackd
