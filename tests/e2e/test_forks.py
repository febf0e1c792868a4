"""Experiments that go on from another's checkpoint, and show its curves up to there."""

import pytest

from harness import eventually, wait_until
from harness.events import header, scalars, write

pytestmark = pytest.mark.conformance

PARENT = """
    exp = trackd.init(key="lm")
    for step in range(10):
        exp.log({"loss": step}, step)
        exp.log_text("note", f"at {step}", step)
        if step == 5:
            open("m", "w").write("five")
            exp.checkpoint("m", step)
"""
FORK = """
    exp = trackd.init(key="fork", fork_from="lm@5")
    assert exp.restore("back").step == 5 and open("back/m").read() == "five"
    for _ in range(3):
        exp.log({"loss": -1})
"""
FORKED = [*((step, step) for step in range(6)), (6, -1), (7, -1), (8, -1)]


def test_a_fork_shows_its_parent_up_to_the_checkpoint_whatever_happens_to_that(
    world, server, boards
):
    world.python(PARENT)
    world.python(FORK)

    def check():
        assert world.curve("fork", "loss") == FORKED
        fork = world.connect().experiment("fork")
        assert fork.values("note").values == [f"at {step}" for step in range(6)]
        assert (fork.metrics, fork.metric("loss", "max"), fork.is_fork) == ({"loss": -1}, 5, True)
        assert world.json("plot", "loss", "fork")[0]["mean"] == [value for _, value in FORKED]
        assert "nothing is damaged" in server.manage("check").stdout

    check()
    for board in boards:
        eventually(lambda board=board: board.curve("p/fork", "loss"), FORKED)
    assert "Forked from   lm at step 5" in world.track("show", "fork").stdout
    assert [
        (d["experiment_name"], d["step"], d["is_fork"]) for d in world.show("lm")["descendants"]
    ] == [("fork", 5, True)]
    assert "forked" in world.track("show", "lm").stdout

    world.python('exp = trackd.init(key="lm")\nfor step in range(4): exp.log({"loss": 100}, step)')
    assert world.curve("lm", "loss") == [(step, 100) for step in range(4)]
    check()
    world.track("rm", "lm", "--force")
    world.track("gc")
    check()
    world.track("mirror", "view", "--once")
    board = world.board(world.work / "view", "rust")
    eventually(lambda: board.curve("p/fork", "loss"), FORKED)

    world.track("rm", "fork")
    world.track("gc")
    assert [world.count_rows(table) for table in ("blocks", "tails", "series", "log_files")] == [
        0
    ] * 4


def test_a_fork_of_a_fork_and_a_restart_of_one(world, server):
    world.python(PARENT)
    world.python(FORK + "    exp.checkpoint('m', 7)")
    world.python('exp = trackd.init("second", fork_from="fork@7"); exp.log({"loss": -2})')
    assert world.curve("second", "loss") == [*FORKED[:8], (8, -2)]
    world.python("""
        exp = trackd.init(key="fork", fork_from="lm@5")
        assert exp.restore().step == 7
    """)
    for name in ("lm", "fork"):
        world.track("rm", name, "--force")
    world.track("gc")
    assert world.curve("second", "loss") == [*FORKED[:8], (8, -2)]


def test_a_forks_evaluation_at_an_early_step_hides_only_that_step(world, server):
    world.python(PARENT)
    world.python("""
        exp = trackd.init("fork", fork_from="lm@5")
        exp.log({"loss": 9}, 0)
        exp.log({"loss": -1}, 6)
    """)
    assert world.curve("fork", "loss") == [(0, 9), *FORKED[1:7]]


def test_a_fork_of_an_abandoned_checkpoint_shows_what_led_to_it(world, server):
    world.python(PARENT)
    world.python(
        'exp = trackd.init(key="lm")\nfor step in range(2, 4): exp.log({"loss": 100}, step)'
    )
    world.python(FORK)
    assert world.curve("fork", "loss") == FORKED


def test_a_parent_that_wrote_event_files_shows_before_what_the_fork_logs(world, server):
    write(world.work / "tb/tfevents", header() + scalars(range(10), 1))
    world.python('trackd.init("lm", logs_path="tb").checkpoint("s3://b/k", 5, by_reference=True)')
    world.python(
        'exp = trackd.init("fork", fork_from="lm@5"); exp.log({"loss": 2}); exp.log({"loss": 2})'
    )
    assert world.curve("fork", "loss") == [(step, 1 if step <= 5 else 2) for step in range(8)]


def test_elapsed_time_goes_on_from_the_checkpoint(world, server):
    world.python("""
        with trackd.init("lm") as exp:
            for step in range(10):
                exp.log({"loss": 1}, step, wall_time=1000 + 10 * step)
            exp.checkpoint("s3://b/k", 2, by_reference=True)
        exp = trackd.init("fork", fork_from="lm@2")
        for step in (3, 4):
            exp.log({"loss": 1}, step, wall_time=5000 + step)
    """)
    (line,) = world.json("plot", "loss", "fork", "--x", "elapsed")
    assert (line["x"], line["count"]) == ([0, 10, 20, 21], [1, 1, 2, 1])


def test_a_fork_whose_checkpoint_arrives_after_it(world, server):
    world.python(PARENT, TRACKD_OFFLINE=1)
    trainer = world.trainer('"fork", fork_from="lm@5"', TRACKD_SPOOL=world.folder / "other")
    trainer.do("for step in (6, 7, 8): exp.log({'loss': -1}, step)\nexp.flush()")
    assert "fork_from is not recorded" in trainer.stderr
    world.track("sync")
    server.kill()
    server.start()
    wait_until(lambda: world.curve("fork", "loss") == FORKED)


def test_a_pushed_fork_is_one_there_too(world, server):
    world.python(PARENT)
    world.python(FORK)
    team = world.serve()
    world.track("push", "--all", "--from", server.address, "--server", team.address)
    assert world.curve("fork", "loss", "--server", team.address) == FORKED


def test_both_origins_at_once_are_refused(world, server):
    assert "not both" in world.python('trackd.init(start_from="a", fork_from="b")', code=1).stderr
