#include "server/cli/upkeep.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "base/clock.h"
#include "base/id.h"
#include "base/text.h"
#include "server/core/access/tokens.h"
#include "server/core/upkeep/backup.h"
#include "server/core/upkeep/check.h"
#include "server/core/upkeep/migration.h"
#include "storage/tables/tokens.h"
#include "trackd/v1/model.pb.h"

namespace trackd {
namespace {

StatusOr<std::unique_ptr<Store>> Visit(Store::Options where, bool create = false) {
  where.as_guest = true;
  where.create = create;
  return Store::Open(std::move(where));
}

std::string DateText(double time) {
  return time == 0 ? "never"
                   : absl::FormatTime("%Y-%m-%dT%H:%M:%SZ",
                                      absl::FromUnixSeconds(static_cast<int64_t>(time)),
                                      absl::UTCTimeZone());
}

void PrintColumns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], DisplayWidth(row[i]));
  }
  for (const auto& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i)
      fmt::print("{}{:{}}", row[i], "", widths[i] + 2 - DisplayWidth(row[i]));
    fmt::print("{}\n", row.back());
  }
}

}  // namespace

Status RunTokenCreate(const Store::Options& where, const TokenOptions& options) {
  constexpr Seconds kLongest{100 * 365 * 86400.0};
  db::Token token{.name = options.name, .project = options.project};
  if (!v1::Role_Parse("ROLE_" + absl::AsciiStrToUpper(options.role), &token.role) ||
      token.role == v1::ROLE_UNSPECIFIED)
    return Invalid("the role is {}; give read, write or admin", Quoted(options.role));
  if (!options.expires.empty()) {
    const std::optional<Seconds> age = ParseAge(options.expires);
    if (!age || *age <= Seconds(0) || *age > kLongest)
      return Invalid("--expires is {}; give a time such as 12h or 90d", Quoted(options.expires));
    token.expires_at = WallTime() + age->count();
  }
  ASSIGN_OR_RETURN(const auto store, Visit(where, /*create=*/true));
  ASSIGN_OR_RETURN(const std::string secret, CreateToken(*store, token));
  fmt::print("{}\n", secret);
  return OkStatus();
}

Status RunTokenList(const Store::Options& where) {
  ASSIGN_OR_RETURN(const auto store, Visit(where));
  ASSIGN_OR_RETURN(const std::vector<db::Token> tokens,
                   store->database().ReadValue(db::ListTokens));
  std::vector<std::vector<std::string>> rows = {
      {"NAME", "ROLE", "PROJECT", "CREATED", "EXPIRES", "STATE"}};
  for (const db::Token& token : tokens) {
    rows.push_back({Printable(token.name), EnumName(v1::Role_Name(token.role)),
                    token.project.empty() ? "(all)" : Printable(token.project),
                    DateText(token.created_at), DateText(token.expires_at),
                    std::string(StateOf(token, store->Now()))});
  }
  PrintColumns(rows);
  return OkStatus();
}

Status RunTokenRevoke(const Store::Options& where, const std::string& name) {
  ASSIGN_OR_RETURN(const auto store, Visit(where));
  RETURN_IF_ERROR(RevokeToken(*store, name));
  fmt::print("revoked {}\n", Quoted(name));
  return OkStatus();
}

Status RunCheck(const Store::Options& where, const Path& heal_from) {
  ASSIGN_OR_RETURN(const auto store, Visit(where));
  ASSIGN_OR_RETURN(const bool is_old, store->UseUpgradedCopyIfOld());
  if (is_old && !heal_from.empty())
    return Invalid(
        "the store is from an earlier release; start the server once to upgrade the store, and "
        "then use --heal-from");
  std::unique_ptr<Store> backup;
  if (!heal_from.empty()) {
    ASSIGN_OR_RETURN(backup, Visit({.folder = heal_from}));
  }
  ASSIGN_OR_RETURN(const CheckReport report, CheckStore(*store, backup.get()));

  fmt::print("checked the database, {} experiment(s), and {} chunk(s) of {}\n", report.experiments,
             report.chunks, HumanSize(report.chunk_bytes));
  if (report.healed > 0) fmt::print("healed {} chunk(s) from the backup\n", report.healed);
  for (const std::string& damage : report.damage) fmt::print("{}\n", Printable(damage));
  for (const auto& [experiment, parts] : report.touched) {
    fmt::print("experiment {} ({}) of project {}{} has damage in:\n", Quoted(experiment.name()),
               ShortId(experiment.id()), Quoted(experiment.project()),
               experiment.trashed_at() > 0 ? ", in the trash," : "");
    for (const std::string& part : parts) fmt::print("  {}\n", Printable(part));
  }
  if (!report.IsClean())
    return Damaged(
        "the store is damaged. Chunks heal when the same files are saved again, or with "
        "--heal-from BACKUP; for the database, restore a backup");
  fmt::print("nothing is damaged\n");
  return OkStatus();
}

Status RunBackup(const Store::Options& where, const Path& folder) {
  ASSIGN_OR_RETURN(const auto store, Visit(where));
  ASSIGN_OR_RETURN(const BackupReport report, BackUp(*store, RealPath(folder)));
  fmt::print("copied the database ({}) and {} new pack(s) ({}); kept {}, removed {}\n",
             HumanSize(report.database_bytes), report.packs_copied,
             HumanSize(report.pack_bytes_copied), report.packs_kept, report.packs_removed);
  if (report.damaged_packs.empty()) return OkStatus();
  return Damaged(
      "the backup is made, but {} pack(s) are damaged or missing in the store, such as {}; run "
      "`trackd check`",
      report.damaged_packs.size(), report.damaged_packs.front());
}

Status RunMigrate(const Store::Options& target) {
  ASSIGN_OR_RETURN(const MigrationReport report, Migrate(target));
  fmt::print("moved and verified {} row(s), and {} pack(s) of {}\n", report.rows, report.packs,
             HumanSize(report.pack_bytes));
  fmt::print(
      "from now on, give trackd the same --database and --blobs. Once the server is running, "
      "delete:\n");
  for (const auto& [moved, name] : {std::pair(!target.database.empty(), kMigratedDatabaseName),
                                    {!target.packs.location.empty(), kPacksName}}) {
    if (moved) fmt::print("  {}\n", ShellQuoted((RealPath(target.folder) / name).native()));
  }
  return OkStatus();
}

}  // namespace trackd
