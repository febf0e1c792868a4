// What each launcher tells a process, and which experiment and rank follow from that.
#include "client/library/setup/identity.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/text.h"
#include "tests/testing.h"

namespace trackd {
namespace {

Environment Variables(std::string_view words) {
  Environment environment;
  for (const std::string_view word : Split(words, ' ')) {
    const size_t sign = word.find('=');
    if (sign != std::string_view::npos)
      environment[std::string(word.substr(0, sign))] = word.substr(sign + 1);
  }
  return environment;
}

ProcessFacts Started(const std::string& variables, std::string host = "a") {
  return {.environment = Variables(variables), .host = std::move(host), .parent = "launcher"};
}

ProcessFacts Spawned(const std::string& inherited, const std::string& own = "") {
  ProcessFacts facts = Started(inherited + " " + own);
  facts.inherited = Variables(inherited);
  return facts;
}

ProcessFacts InGroup(ProcessFacts facts, ProcessGroup group) {
  facts.process_group = std::move(group);
  return facts;
}

// One process, which may call init several times.
class InitCaller {
 public:
  explicit InitCaller(const ProcessFacts& facts) : launch_(Must(DetectLaunch(facts))) {}

  Identity Init(InitFacts init = {.name = "job"}) {
    init.count_earlier = [this](const std::string& what) { return counts_[what]++; };
    return ChooseIdentity(init, launch_);
  }

 private:
  const Launch launch_;
  std::map<std::string, int> counts_;
};

struct TwoProcesses {
  const char* name;
  ProcessFacts first;
  ProcessFacts second;
  // Whether they give the server one id, and the ranks that they take.
  bool together;
  std::pair<int, int> ranks;
};

std::string TorchrunWorker(int rank, int size, int local_size, std::string_view id,
                           std::string_view folder = "x", int restarts = 0) {
  return fmt::format(
      "RANK={0} WORLD_SIZE={1} LOCAL_WORLD_SIZE={2} TORCHELASTIC_RUN_ID={3} MASTER_ADDR=a "
      "MASTER_PORT=29500 TORCHELASTIC_RESTART_COUNT={5} "
      "TORCHELASTIC_ERROR_FILE=/tmp/torchelastic_{4}/{3}_{4}/attempt_{5}/{0}/error.json",
      rank, size, local_size, id, folder, restarts);
}

std::string SrunTask(int task, int tasks = 2, int step = 0, int job = 7) {
  return fmt::format("SLURM_JOB_ID={} SLURM_STEP_ID={} SLURM_PROCID={} SLURM_STEP_NUM_TASKS={}",
                     job, step, task, tasks);
}

std::string OnPort(int rank, int port, std::string_view master = "127.0.0.1") {
  return fmt::format("RANK={} WORLD_SIZE=2 MASTER_ADDR={} MASTER_PORT={}", rank, master, port);
}

std::string OpenMpiRank(int rank, std::string_view job) {
  return fmt::format("OMPI_COMM_WORLD_RANK={} OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE={}", rank, job);
}

std::vector<TwoProcesses> LauncherCases() {
  const std::string batch_script = "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=2";
  const std::string lightning = "WORLD_SIZE=2 NODE_RANK=0 MASTER_ADDR=127.0.0.1 MASTER_PORT=5 ";
  const std::string mpich = "PMI_SIZE=2 MPI_LOCALNRANKS=2 PMI_RANK=";
  // clang-format off
  return {
    {"no launcher", Started(""), Started(""), false, {0, 0}},
    {"a script's RANK=-1", Started("RANK=-1 WORLD_SIZE=1"), Started("RANK=-1 WORLD_SIZE=1"), false, {0, 0}},
    {"torchrun on one machine", Started(TorchrunWorker(0, 2, 2, "none")), Started(TorchrunWorker(1, 2, 2, "none")), true, {0, 1}},
    {"two torchruns in a row", Started(TorchrunWorker(0, 2, 2, "none", "x")), Started(TorchrunWorker(0, 2, 2, "none", "y")), false, {0, 0}},
    {"torchrun's restart", Started(TorchrunWorker(0, 2, 2, "none")), Started(TorchrunWorker(0, 2, 2, "none", "x", 1)), true, {0, 0}},
    {"static torchrun on two machines", Started(TorchrunWorker(0, 2, 1, "none", "x"), "a"), Started(TorchrunWorker(1, 2, 1, "none", "y"), "b"), true, {0, 1}},
    {"machines that count restarts differently", Started(TorchrunWorker(0, 2, 1, "j", "x", 3), "a"), Started(TorchrunWorker(1, 2, 1, "j", "y", 0), "b"), true, {0, 1}},
    {"an elastic job that grows", Started(TorchrunWorker(0, 1, 1, "j", "x"), "a"), Started(TorchrunWorker(1, 2, 1, "j", "y"), "b"), true, {0, 1}},
    {"two rendezvous ids", Started(TorchrunWorker(0, 2, 1, "j")), Started(TorchrunWorker(1, 2, 1, "k")), false, {0, 1}},
    {"torchrun under srun", Started(SrunTask(0) + " " + TorchrunWorker(1, 4, 2, "j", "x"), "a"), Started(SrunTask(1) + " " + TorchrunWorker(3, 4, 2, "j", "y"), "b"), true, {1, 3}},
    {"a torchrun of its own in each srun task", Started(SrunTask(0) + " " + TorchrunWorker(0, 2, 2, "none", "x")), Started(SrunTask(1) + " " + TorchrunWorker(0, 2, 2, "none", "y")), false, {0, 0}},
    {"torchrun --run-path, which spawns", Spawned("", TorchrunWorker(0, 2, 2, "none")), Spawned("", TorchrunWorker(1, 2, 2, "none")), true, {0, 1}},
    {"srun", Started(SrunTask(0), "a"), Started(SrunTask(1), "b"), true, {0, 1}},
    {"two srun steps", Started(SrunTask(0, 2, 0)), Started(SrunTask(1, 2, 1)), false, {0, 1}},
    {"one job id on two clusters", Started(SrunTask(0) + " SLURM_CLUSTER_NAME=a"), Started(SrunTask(1) + " SLURM_CLUSTER_NAME=b"), false, {0, 1}},
    {"a job id after wrap-around", Started(SrunTask(0) + " SLURM_JOB_START_TIME=1"), Started(SrunTask(1) + " SLURM_JOB_START_TIME=2"), false, {0, 1}},
    {"a batch script without srun", Started(batch_script), Started(batch_script), false, {0, 0}},
    {"a pool of trials in an srun task", Spawned(SrunTask(1)), Spawned(SrunTask(1)), false, {0, 0}},
    {"DeepSpeed", Started(OnPort(0, 1)), Started(OnPort(1, 1)), true, {0, 1}},
    {"DeepSpeed on two ports", Started(OnPort(0, 1)), Started(OnPort(1, 2)), false, {0, 1}},
    {"one loopback port on two machines", Started(OnPort(0, 1), "a"), Started(OnPort(1, 1), "b"), false, {0, 1}},
    {"Kubernetes pods with one master", Started(OnPort(0, 1, "m"), "a"), Started(OnPort(1, 1, "m"), "b"), true, {0, 1}},
    {"spawn that sets RANK", Spawned("", OnPort(0, 1)), Spawned("", OnPort(1, 1)), true, {0, 1}},
    {"spawn with a process group", InGroup(Spawned(""), {0, 2, "g"}), InGroup(Spawned(""), {1, 2, "g"}), true, {0, 1}},
    {"two process groups on one port", InGroup(Started(OnPort(0, 1)), {0, 2, "g"}), InGroup(Started(OnPort(1, 1)), {1, 2, "h"}), false, {0, 1}},
    {"a group of one in each srun task", InGroup(Started(SrunTask(0)), {0, 1, "g"}), InGroup(Started(SrunTask(1)), {0, 1, "h"}), false, {0, 0}},
    {"Lightning's own launcher", Started(lightning + "LOCAL_RANK=0"), Started(lightning + "LOCAL_RANK=1"), true, {0, 1}},
    {"Open MPI 5", Started(OpenMpiRank(0, "prterun-a-9@1"), "a"), Started(OpenMpiRank(1, "prterun-a-9@1"), "b"), true, {0, 1}},
    {"two mpiruns", Started(OpenMpiRank(0, "prterun-a-9@1")), Started(OpenMpiRank(1, "prterun-a-8@1")), false, {0, 1}},
    {"mpirun, whose daemons srun starts", Started(SrunTask(0) + " " + OpenMpiRank(0, "n")), Started(SrunTask(0) + " " + OpenMpiRank(1, "n")), true, {0, 1}},
    {"MPICH on one machine", Started(mpich + "0"), Started(mpich + "1"), true, {0, 1}},
  };
  // clang-format on
}

TEST(Identity, FollowsFromTheLauncher) {
  for (const TwoProcesses& test : LauncherCases()) {
    SCOPED_TRACE(test.name);
    const Identity first = InitCaller(test.first).Init();
    const Identity second = InitCaller(test.second).Init();
    EXPECT_EQ(!first.experiment_id.empty() && first.experiment_id == second.experiment_id,
              test.together);
    EXPECT_EQ(std::pair(first.rank, second.rank), test.ranks);
  }
}

TEST(Identity, TheTrainingsOfALoopStayApartAndEachJoinsTheOtherRanks) {
  InitCaller zero(Started(SrunTask(0)));
  InitCaller one(Started(SrunTask(1)));
  const std::string first = zero.Init().experiment_id;
  const std::string second = zero.Init().experiment_id;
  EXPECT_NE(first, second);
  EXPECT_EQ(one.Init().experiment_id, first);
  EXPECT_EQ(one.Init().experiment_id, second);
}

TEST(Identity, AJobsKeyGoesToItsFirstTrainingAndTheOthersDeriveTheirs) {
  InitCaller process(Started(""));
  std::vector<std::string> keys;
  for (const char* name : {"a", "b", "b", ""})
    keys.push_back(process.Init({.name = name, .job_key = "k"}).key);
  EXPECT_THAT(keys, testing::ElementsAre("k", "k/b", "k/b-2", "k/1"));
  EXPECT_EQ(process.Init({.key = "own", .job_key = "k"}).key, "own");
}

TEST(Identity, TheTrialsOfAPoolUnderAJobsKeyAreToldApartByTheirParams) {
  const auto key_of = [](std::string_view params) {
    return InitCaller(Spawned("")).Init({.job_key = "k", .params = DerivedId({params})}).key;
  };
  EXPECT_NE(key_of("1"), key_of("2"));
  EXPECT_EQ(key_of("1"), key_of("1"));
}

TEST(Identity, OnlyATaskThatMayBeIndependentRecordsWhatRankZeroDoes) {
  EXPECT_TRUE(InitCaller(Started(SrunTask(1))).Init().may_lead);
  EXPECT_FALSE(InitCaller(InGroup(Started(SrunTask(1)), {1, 2, "g"})).Init().may_lead);
  EXPECT_FALSE(InitCaller(Started(TorchrunWorker(1, 2, 2, "none"))).Init().may_lead);
}

TEST(Identity, AVariableThatIsNoNumberIsNamed) {
  EXPECT_THAT(Message(DetectLaunch(Started("RANK=one WORLD_SIZE=2")).status()),
              testing::HasSubstr("RANK is \"one\""));
}

}  // namespace
}  // namespace trackd
