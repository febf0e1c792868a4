"""Many trainings in one process, each with a status of its own."""

import pytest

from harness.trainings import in_order


def statuses(world, project=None):
    return [(e.status, *e.labels) for e in in_order(world, project)]


@pytest.mark.parametrize("ending", ["raise ValueError", "sys.exit(1)"])
def test_a_failure_in_a_loop_spares_the_rounds_before_it(world, server, ending):
    script = f"""
        trackd.init("around")
        together = [trackd.init(name) for name in "ab"]
        for seed in range(3):
            exp = trackd.init(str(seed))
        {ending}
    """
    world.python(script, code=1)
    finished = {e.name for e in in_order(world) if e.status == "finished"}
    assert (finished, statuses(world).count(("failed",))) == ({"0", "1"}, 4)


@pytest.mark.heavy
def test_each_job_of_hydra_ends_as_it_went(world, train):
    script = """
        import hydra

        @hydra.main(config_path=None, version_base=None)
        def main(config):
            trackd.init(str(config.depth))
            print("job", config.depth)
            if config.depth == 2:
                raise MemoryError("too deep")

        main()
    """
    train(script, "--multirun", "+depth=1,2,3", code=1)
    assert statuses(world) == [("finished",), ("failed",), ("finished",)]
    assert "job 2" not in world.track("logs", "1").stdout
    assert "MemoryError: too deep" in world.track("logs", "2").stdout


@pytest.mark.heavy
def test_each_trial_of_optuna_ends_as_it_went(world, train):
    script = """
        import optuna

        def run(trial):
            if error := [None, optuna.TrialPruned, ValueError, KeyError("last")][trial.number]:
                raise error
            return 0

        def in_a_block(trial):
            with trackd.init(project="block"):
                return run(trial)

        def left_open(trial):
            kept.append(trackd.init(str(trial.number), project="open"))
            kept[0].log({"trials": len(kept)})
            return run(trial)

        kept = []
        optuna.create_study().optimize(in_a_block, n_trials=3, catch=[ValueError])
        optuna.create_study().optimize(left_open, n_trials=4, catch=[ValueError])
    """
    assert "trackd:" not in train(script, code=1).stderr
    ends = [("finished",), ("finished", "pruned"), ("failed",)]
    assert (statuses(world, "block"), statuses(world, "open")) == (ends, [*ends, ("failed",)])
    assert "KeyError: 'last'" in world.track("show", "3", TRACKD_PROJECT="open").stdout
