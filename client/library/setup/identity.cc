#include "client/library/setup/identity.h"

#include "base/id.h"
#include "base/names.h"

namespace trackd {
namespace {

// The key of a training that does not have the job's own. Workers begin in any order, so theirs are
// told apart by their params.
std::string KeyBelow(const InitFacts& init, bool is_trial) {
  std::string label = init.name;
  if (is_trial) label += (label.empty() ? "" : "-") + ShortId(init.params);
  const int earlier = init.count_earlier(DerivedId({"below", init.job_key, label}));
  if (earlier > 0 || label.empty())
    label += fmt::format("{}{}", label.empty() ? "" : "-", earlier + 1);
  const std::string key = init.job_key + "/" + label;
  return key.size() <= kMaxLabelBytes ? key : DerivedId({key});
}

void ChooseKey(const InitFacts& init, bool is_trial, Identity& identity) {
  identity.key = init.key;
  if (!init.key.empty() || !init.id.empty() || init.job_key.empty()) return;
  const bool is_first = init.count_earlier("key " + init.job_key) == 0 && !is_trial;
  const std::string below = KeyBelow(init, is_trial);
  identity.key = is_first ? init.job_key : below;
  if (is_first && !init.name.empty()) identity.own_key = below;
}

}  // namespace

Identity ChooseIdentity(const InitFacts& init, const Launch& launch) {
  // A worker that names an experiment or a rank takes part in its parent's training.
  const bool is_trial = launch.is_worker && init.key.empty() && init.id.empty() && !init.rank;
  Identity identity{.rank = init.rank.value_or(is_trial ? 0 : launch.rank)};
  identity.world_size = init.world_size.value_or(
      !is_trial && identity.rank < launch.world_size ? launch.world_size : 0);
  ChooseKey(init, is_trial, identity);
  identity.may_resume = !identity.key.empty() || !init.id.empty() || launch.may_be_restart;
  // Only a name or a key can tell independent trainings apart.
  identity.may_lead = identity.rank == 0 || (launch.may_be_independent && !init.rank &&
                                             (!init.name.empty() || !identity.key.empty()));
  if (!identity.key.empty()) {
    identity.experiment_id = DerivedId({"key", init.project, identity.key});
    return identity;
  }
  identity.experiment_id = init.id;
  if (!init.id.empty()) return identity;

  const std::string group = is_trial ? "" : launch.group;
  identity.job = launch.job.empty() ? group : launch.job;
  if (group.empty()) {
    identity.may_lead = true;
    identity.is_cut_off = launch.rank > 0 && !is_trial;
    return identity;
  }
  // The count keeps the trainings of a loop apart, while each still joins the other ranks.
  identity.experiment_id = DerivedId({"launch", init.project, init.name, group, init.script,
                                      std::to_string(init.count_earlier("name " + init.name))});
  return identity;
}

}  // namespace trackd
