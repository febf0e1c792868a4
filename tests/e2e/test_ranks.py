"""Ranks join one experiment by themselves, and independent trainings stay apart."""

import sys

import pytest

from harness import eventually, files_in
from harness.events import append, flat, header, scalars, write

LOG_RANK = 'import trackd; exp = trackd.init("job"); exp.log({"x": exp.rank}, step=0)'


def ranks_by_experiment(world):
    described = (world.show(listed["id"]) for listed in reversed(world.json("ls")))
    return [[(w["rank"], w["attempt"]) for w in shown["writers"]] for shown in described]


def srun(world, script, tasks, step=0, restart=0, job=77, code=0):
    """Runs the tasks of one step with the variables that srun sets."""
    for task in range(tasks):
        settings = {"JOB_ID": job, "STEP_ID": step, "PROCID": task, "STEP_NUM_TASKS": tasks}
        settings |= {"NTASKS": tasks, "RESTART_COUNT": restart or None}
        world.python(script, code, **{f"SLURM_{name}": value for name, value in settings.items()})


@pytest.mark.sanitized
def test_eight_ranks_that_start_at_once_make_one_experiment(world, server):
    trainers = [world.trainer(TRACKD_KEY="a", RANK=rank, WORLD_SIZE=8) for rank in range(8)]
    for trainer in reversed(trainers):
        trainer.send("exp = trackd.init(params={'rank': os.environ['RANK']})")
        trainer.send("exp.log({'x': exp.rank}, step=0)")
    assert [trainer.exit() for trainer in trainers] == [0] * 8
    assert ranks_by_experiment(world) == [[(rank, 1) for rank in range(8)]]
    assert [world.curve("a", "x", "--rank", r) for r in range(8)] == [[(0, r)] for r in range(8)]
    assert world.show("a")["params"] == {"rank": "0"}


@pytest.mark.heavy
def test_torchrun_joins_its_ranks_and_their_restarts(world, server, torch_bin):
    fails_once = "; import os; exp.flush(); exit(os.environ['TORCHELASTIC_RESTART_COUNT'] == '0')"
    (world.work / "once.py").write_text(LOG_RANK)
    (world.work / "twice.py").write_text(LOG_RANK + fails_once)
    torchrun = [torch_bin / "torchrun", "--nproc-per-node", "2", "--max-restarts", "1"]
    torchrun += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--rdzv-id", "same"]
    for script in ("once.py", "once.py", "twice.py"):
        world.run([*torchrun, "--local-addr", "127.0.0.1", script])
    first, second, restarted = ranks_by_experiment(world)
    assert first == second == [(0, 1), (1, 1)]
    assert {rank for rank, _ in restarted} == {0, 1}
    assert max(attempt for _, attempt in restarted) == 2
    eventually(lambda: world.status("job"), "finished")


@pytest.mark.heavy
def test_mpirun_joins_its_ranks(world, server):
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3"]
    for _ in range(2):
        world.run([*mpirun, "--mca", "oob_tcp_if_include", "lo", sys.executable, "-c", LOG_RANK])
    assert ranks_by_experiment(world) == [[(0, 1), (1, 1), (2, 1)]] * 2


@pytest.mark.parametrize("tasks", [1, 2])
def test_a_requeued_job_continues_whatever_its_step_id(world, server, tasks):
    script = """
        restart = int(os.environ.get("SLURM_RESTART_COUNT", 0))
        exp = trackd.init(params={"resumed": restart})
        for step in range(restart * 3, restart * 3 + 5):
            exp.log({"x": restart}, step)
    """
    srun(world, script, tasks)
    srun(world, script, tasks, step=1, restart=1)
    assert ranks_by_experiment(world) == [[(r, a) for r in range(tasks) for a in (1, 2)]]
    assert world.curve(world.json("ls")[0]["id"], "x") == flat(range(3), 0) + flat(range(3, 8), 1)


def test_independent_trainings_in_one_allocation_stay_apart(world, server):
    sweep = "for lr in (1, 2): trackd.init('job', params={'lr': lr}).finish()"
    srun(world, sweep, tasks=2)
    srun(world, LOG_RANK, tasks=2, step=1)
    srun(world, LOG_RANK, tasks=2, step=2)
    srun(world, LOG_RANK, tasks=2, job=78)
    for _ in range(2):
        world.python(LOG_RANK, SLURM_JOB_ID=77, SLURM_PROCID=0, SLURM_NTASKS=2)
    assert ranks_by_experiment(world) == [[(0, 1), (1, 1)]] * 5 + [[(0, 1)]] * 2


def test_a_requeued_sweep_continues_the_training_that_it_was_in(world, server):
    sweep = "for lr in eval(os.environ['LRS']): trackd.init('job', params={'lr': lr}).finish()"
    world.python(sweep, SLURM_JOB_ID=77, LRS=[1, 2])
    world.python(sweep, SLURM_JOB_ID=77, SLURM_RESTART_COUNT=1, LRS=[2, 3])
    attempts = {e["params"]["lr"]: len(world.show(e["id"])["writers"]) for e in world.json("ls")}
    assert attempts == {1: 1, 2: 2, 3: 1}


def test_no_rank_is_silenced(world, server):
    srun(world, "trackd.init('t' + os.environ['SLURM_PROCID']).log({'x': 1})", tasks=2)
    assert world.curve("t0", "x") == world.curve("t1", "x") == [(0, 1)]
    assert "set TRACKD_KEY" in world.python(LOG_RANK, RANK=1, WORLD_SIZE=2).stderr
    assert world.curve("job", "x") == [(0, 1)]


def test_one_ranks_restart_leaves_the_others_alone(world, server):
    script = 'exp = trackd.init(key="a", rank={})\nfor s in range({}): exp.log({{"x": 1}}, s)'
    for rank, steps in ((0, 5), (1, 5), (1, 2)):
        world.python(script.format(rank, steps))
    assert [len(world.curve("a", "x", "--rank", rank)) for rank in (0, 1)] == [5, 2]


def test_reduce_gives_one_curve_as_far_as_all_ranks_are(world, boards):
    ranks = [world.trainer(f'key="a", rank={rank}, world_size=2') for rank in range(2)]
    for trainer, steps in zip(ranks, (4, 2), strict=True):
        trainer.do(f"""
            for step in range({steps}):
                for how in ("mean", "sum", "min", "max"):
                    exp.log({{how: 1 + 2 * exp.rank}}, step=step, reduce=how)
            exp.flush()
        """)
    both = {"mean": 2, "sum": 4, "min": 1, "max": 3}
    for rest in ([], flat([2, 3], 1)):
        for how, value in both.items():
            curve = flat([0, 1], value) + rest
            assert world.curve("a", how) == curve
            for board in boards:
                eventually(lambda b=board, h=how: b.curve("p/a", h), curve)
        ranks[1].exit()
    assert world.curve("a", "mean", "--rank", 1) == flat([0, 1], 3)
    assert [board.runs() for board in boards] == [["p/a"]] * 2


def test_a_folder_that_several_ranks_watch_is_stored_and_shown_once(world, server, boards):
    ranks = [world.trainer(f'key="a", rank={rank}, logs_path="tb"') for rank in (2, 0, 1)]
    file = world.work / "tb/events.out.tfevents.1"
    write(file, header())
    write(world.work / "tb/notes.txt", b"shared")
    for begin in (0, 5, 10):
        append(file, scalars(range(begin, begin + 5), 1))
        assert all(trainer.ask("exp.flush()") for trainer in ranks)
    assert [(trainer.exit(), trainer.stderr) for trainer in ranks] == [(0, "")] * 3
    assert world.curve("a", "loss", "--all") == flat(range(15), 1)
    world.track("checkout", "a", "--logs", "-o", "back")
    assert files_in(world.work / "back") == files_in(world.work / "tb")
    for board in boards:
        eventually(lambda b=board: b.curve("p/a", "loss"), flat(range(15), 1))
        assert board.runs() == ["p/a"]


def test_trainings_that_a_task_runs_in_turn_stay_apart(world, server):
    (world.work / "t.py").write_text(LOG_RANK)
    step = {"SLURM_JOB_ID": 77, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 2}
    for task in range(2):
        script = f"for lr in 1 2 3; do python t.py $lr --task {task}; done"
        world.run(["sh", "-c", script], settings=step | {"SLURM_PROCID": task})
    assert ranks_by_experiment(world) == [[(0, 1), (1, 1)]] * 3


def test_reduce_forgets_the_ranks_that_a_resume_dropped(world, boards):
    for size, steps, value in ((3, range(8), 4), (2, range(4, 6), 1)):
        for rank in range(size):
            world.python(f"""
                exp = trackd.init(key="a", rank={rank}, world_size={size})
                for step in {steps}:
                    exp.log({{"x": {value}}}, step, reduce="mean")
            """)
    curve = flat(range(4), 4) + flat([4, 5], 1)
    assert world.curve("a", "x") == curve
    for board in boards:
        eventually(lambda b=board: b.curve("p/a", "x"), curve)


def test_a_key_from_the_environment_does_not_merge_the_trainings_of_a_process(world, server):
    script = """
        for seed in eval(os.environ["SEEDS"]):
            with trackd.init(f"seed-{seed}") as exp:
                print(exp.restore() and open("m").read())
                open("m", "w").write(str(seed))
                exp.checkpoint("m", 1)
    """
    runs = [world.python(script, TRACKD_KEY="k", SEEDS=s) for s in ([0, 1, 2], [0, 1], [2])]
    assert [run.stdout.split() for run in runs] == [["None"] * 3, ["0", "1"], ["2"]]
    assert sorted(e["key"] for e in world.json("ls")) == ["k", "k/seed-1", "k/seed-2"]


def test_the_trials_of_a_pool_under_srun_are_experiments_of_their_own(world, server):
    script = """
        import multiprocessing
        def trial(depth):
            trackd.init("t", params={"depth": depth}).finish()
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            pool.map(trial, [1, 2], chunksize=1)
    """
    srun(world, script, tasks=2)
    assert ranks_by_experiment(world) == [[(0, 1)]] * 4


def test_each_independent_task_of_an_srun_gets_what_a_lone_training_does(world, server):
    script = """
        from trackd.measurements import Checkpoint
        exp = trackd.init("t" + os.environ["SLURM_PROCID"], path=".")
        saving = Checkpoint("../m", lambda path: open(path, "w").close())
        trackd.Recorder(exp, [saving]).end_epoch(1)
    """
    (world.work / "train.py").write_text(script)
    srun(world, script, tasks=2)
    for shown in map(world.show, ("t0", "t1")):
        assert shown["provenance"][0]["code"] and shown["provenance"][0]["packages"]
        assert len(shown["checkpoints"]) == 1


def test_a_port_that_is_used_again_joins_no_earlier_launch(world, server):
    port = {"WORLD_SIZE": 2, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 29500}
    for rank in (0, 1, 1, 0):
        world.python(LOG_RANK, RANK=rank, **port)
    assert ranks_by_experiment(world) == [[(0, 1), (1, 1)]] * 2


def test_the_restart_counts_of_torchrun_do_not_order_attempts(world, server):
    torchrun = {"RANK": 0, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 1, "TORCHELASTIC_RUN_ID": "j"}
    for value, count in ((1, 3), (2, 0)):
        script = f'exp = trackd.init(key="a")\nfor s in (0, 1): exp.log({{"x": {value}}}, s)'
        world.python(script, TORCHELASTIC_RESTART_COUNT=count, **torchrun)
    assert world.curve("a", "x") == flat([0, 1], 2)


@pytest.mark.heavy
def test_spawned_ranks_join_by_their_process_group(world, train):
    train("""
        import torch.distributed, torch.multiprocessing
        def work(rank):
            meeting = f"file://{os.getcwd()}/meeting"
            torch.distributed.init_process_group("gloo", meeting, rank=rank, world_size=2)
            trackd.init("job").finish()
            torch.distributed.barrier()
            torch.distributed.destroy_process_group()
        if __name__ == "__main__":
            torch.multiprocessing.spawn(work, nprocs=2)
    """)
    assert ranks_by_experiment(world) == [[(0, 1), (1, 1)]]


@pytest.mark.heavy
def test_the_ranks_that_lightning_starts_join_what_their_parent_began(world, train):
    train("""
        import functools, lightning, torch.distributed
        from lightning.pytorch.demos.boring_classes import BoringModel
        torch.distributed.init_process_group = functools.partial(
            torch.distributed.init_process_group, init_method=f"file://{os.getcwd()}/meeting")
        with trackd.init(f"job-{os.getpid()}"):
            trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", max_steps=1,
                                        logger=False, enable_checkpointing=False)
            trainer.fit(BoringModel())
        trainer.strategy.barrier()
    """)
    assert ranks_by_experiment(world) == [[(0, 1), (1, 1)]]
