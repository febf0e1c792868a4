"""Times that a user or an imported file gives are kept."""

import pytest

from harness import eventually
from harness.events import START, header, scalars, write

pytestmark = pytest.mark.conformance


def test_a_wall_time_comes_back(world, server):
    done = world.python(f"""
        import datetime
        exp = trackd.init("a")
        exp.log({{"x": 1}}, 0, wall_time={START})
        exp.log({{"x": 1}}, 1, wall_time=datetime.datetime.fromtimestamp({START} + 1))
        exp.log({{"x": 1}}, 2, wall_time=float("nan"))
        exp.log_text("t", "text", 0, wall_time=1000)
        trackd.SummaryWriter(experiment=exp).add_scalar("x", 1, 3, walltime={START} + 3)
    """)
    assert "wall_time is not finite" in done.stderr
    times = [point["wall_time"] for point in world.json("scalars", "a", "x")]
    assert times == [START, START + 1, START + 3]
    assert world.connect().experiment("a").values("t").wall_times == [1000]
    assert world.show("a")["duration"] < 600


def test_an_imported_run_has_its_own_start_and_duration(world, server):
    write(world.work / "old/tfevents", header() + scalars(range(61), 1))
    for _ in range(2):
        world.track("import", "old")
        shown = world.show("old")
        assert (shown["created_at"], shown["duration"]) == (START, 60)


def test_a_pushed_experiment_that_runs_is_not_lost(world, server):
    team = world.serve("--lease", "1")
    trainer = world.trainer('"a"')
    trainer.do("exp.log({'x': 1}); exp.flush()")
    world.track("push", "a", "--from", server.address, "--server", team.address)
    silent = world.trainer('"silent"', TRACKD_SERVER=team.address)
    world.kill_agents()

    def statuses():
        return {e["name"]: e["status"] for e in world.json("ls", "--server", team.address)}

    eventually(statuses, {"a": "running", "silent": "lost"})
    silent.kill()
