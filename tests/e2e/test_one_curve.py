"""A job that is preempted and resumed shows one curve: in queries, live, and in a fresh view."""

import random
from pathlib import Path

import pytest

from harness import eventually, wait_until
from harness.board import LOADERS
from harness.events import flat, header, scalars, write

pytestmark = pytest.mark.conformance


def attempt(world, steps, value, key="a", **settings):
    script = f'exp = trackd.init(key="{key}")\nfor s in {list(steps)}: exp.log({{"x": {value}}}, s)'
    return world.python(script, **settings)


def plain_curve(attempts):
    curve = []
    for value, steps in enumerate(attempts):
        for step in steps:
            curve = [point for point in curve if point[0] < step] + [(step, value)]
    return curve


def expect_everywhere(world, server, boards, curves):
    fresh = [world.board(server.export, loader) for loader in LOADERS]
    for (name, tag), curve in curves.items():
        eventually(lambda n=name, t=tag: world.curve(n, t), curve)
        for board in boards + fresh:
            eventually(lambda b=board, n=name, t=tag: b.curve(f"p/{n}", t), curve)


def test_a_resume_replaces_the_old_tail_and_keeps_it(world, server, boards):
    attempt(world, range(213), 1)
    for board in boards:
        eventually(lambda b=board: b.curve("p/a", "x"), flat(range(213), 1))
    attempt(world, range(200, 301), 2)
    curve = flat(range(200), 1) + flat(range(200, 301), 2)
    expect_everywhere(world, server, boards, {("a", "x"): curve})
    assert world.curve("a", "x", "--all") == flat(range(213), 1) + flat(range(200, 301), 2)


def test_random_preemptions_whose_spools_arrive_in_any_order(world, server, boards):
    dice, curves, spools = random.Random(1), {}, []
    for job in range(6):
        attempts, start = [], 0
        for value in range(dice.randint(2, 5)):
            steps = list(range(start, start + dice.randint(1, 30), dice.randint(1, 3)))
            steps.insert(dice.randrange(len(steps)), dice.choice(steps))
            spools.append(world.new_path("spool"))
            attempt(world, steps, value, f"j{job}", TRACKD_OFFLINE=1, TRACKD_SPOOL=spools[-1])
            attempts.append(steps)
            start = dice.randint(steps[0], max(steps))
        curves[f"j{job}", "x"] = plain_curve(attempts)

    dice.shuffle(spools)
    for number, spool in enumerate(spools):
        world.track("sync", "--spool", spool)
        if number % 6 == 5:  # Lets the running TensorBoards see the state in between.
            for name in (e["name"] for e in world.json("ls")):
                for board in boards:
                    stored = world.curve(name, "x")
                    eventually(lambda b=board, n=name: b.curve(f"p/{n}", "x"), stored)
    expect_everywhere(world, server, boards, curves)


@pytest.mark.heavy
@pytest.mark.parametrize("offline", [0, 1])
def test_the_clocks_of_hosts_may_differ(world, server, offline):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    hosts = [
        {"LD_PRELOAD": library, "FAKETIME": skew, "FAKETIME_DONT_FAKE_MONOTONIC": 1}
        | {"TRACKD_SPOOL": world.new_path("spool")}
        for skew in ("+2h", "-2h", "+1h")
    ]
    attempts = [range(30), range(20, 25), range(22, 24)]
    for value, (host, steps) in enumerate(zip(hosts, attempts, strict=True)):
        attempt(world, steps, value, TRACKD_OFFLINE=offline, **host)
    for host in reversed(hosts):
        world.track("sync", **host)
    assert world.curve("a", "x") == plain_curve(attempts)


def test_an_evaluator_beside_the_trainer_rewinds_nothing(world, server, boards):
    trainer = world.trainer('key="a"')
    trainer.do("for s in range(0, 10, 2): exp.log({'x': 1}, s)")
    attempt(world, [3, 4], 2)
    trainer.do("exp.log({'x': 1}, 10)")
    trainer.exit()
    curve = [(0, 1), (2, 1), (3, 2), (4, 2), (6, 1), (8, 1), (10, 1)]
    expect_everywhere(world, server, boards, {("a", "x"): curve})


def test_points_from_log_replace_those_from_a_file(world, server, boards):
    write(world.work / "tb/tfevents", header() + scalars(range(10), 1, "x") + scalars([0], 1, "y"))
    trainer = world.trainer('"a", logs_path="tb"')
    for board in boards:
        eventually(lambda b=board: b.curve("p/a", "x"), flat(range(10), 1))
    trainer.do("exp.log({'x': 2}, 5)")
    expect_everywhere(world, server, boards, {("a", "x"): [(5, 2)], ("a", "y"): [(0, 1)]})


def test_a_summary_writer_resumed_with_purge_step(world, server, boards):
    script = """
        import numpy, tensorboardX
        trackd.init(key="a", logs_path="tb")
        with tensorboardX.SummaryWriter("tb", purge_step={0}, filename_suffix=".{2}") as writer:
            for step in range({0}, {1}):
                writer.add_scalar("x", {2}, step)
                writer.add_image("i", numpy.full((1, 2, 2), {2}, "uint8"), step)
    """
    world.python(script.format(0, 8, 1))
    for board in boards:
        eventually(lambda b=board: b.curve("p/a", "x"), flat(range(8), 1))
    world.python(script.format(4, 6, 2))
    expect_everywhere(world, server, boards, {("a", "x"): flat(range(4), 1) + flat([4, 5], 2)})
    for board in boards:
        eventually(lambda b=board: [step for step, _ in b.images("p/a", "i")], list(range(6)))


def test_each_tag_keeps_its_own_steps(world, server, boards):
    world.python("""
        exp = trackd.init("a")
        for tag in "xy":
            for step in range(100):
                exp.log({tag: 1}, step=step)
    """)
    expect_everywhere(world, server, boards, {("a", tag): flat(range(100), 1) for tag in "xy"})


def test_automatic_steps_continue_after_a_resume(world, server):
    script = 'exp = trackd.init(key="a")\nfor _ in range(3): exp.log({"x": 1})'
    assert world.python(script).stderr == world.python(script).stderr == ""
    assert world.curve("a", "x") == flat(range(6), 1)

    attempt(world, [6], 1, TRACKD_OFFLINE=1)
    assert "cannot check" not in world.python(script, TRACKD_OFFLINE=1).stderr
    world.track("sync")
    assert world.curve("a", "x") == flat(range(10), 1)
    assert world.python(script, TRACKD_OFFLINE=1).stderr.count("cannot check") == 1


@pytest.mark.parametrize(("steps", "cause"), [([0] * 30, "missing"), ([*range(10)] * 3, "epoch")])
def test_steps_that_hide_most_points_warn_once_or_are_renumbered(world, server, steps, cause):
    script = f"exp = trackd.init({{}})\nfor s in {steps}: exp.log(dict(x=1, y=1), s); exp.flush()"
    write(world.work / "tb/tfevents", header() + scalars(steps, 1, "x"))
    for done in (world.python(script.format('"a"')), world.track("import", "tb")):
        assert done.stderr.count("do not show") == 1
        assert cause in done.stderr

    assert world.python(script.format('"b", renumber_steps=True')).stderr == ""
    assert world.track("import", "tb", "--name", "c", "--renumber-steps").stderr == ""
    assert world.curve("b", "x") == world.curve("c", "x") == flat(range(30), 1)


def test_the_number_of_files_does_not_grow_with_restarts(world, server):
    for number in range(10):
        attempt(world, [number], 1)
    wait_until(lambda: list(server.export.glob("p/a/*")))
    server.stop()
    assert len(list(server.export.glob("p/**/*tfevents*"))) == 1


def test_actors_at_different_paces_end_up_as_one_curve_in_tensorboard(world, server, boards):
    count = 4000
    world.python(f"""
        exp = trackd.init("a", system_metrics=False)
        for actor in range(4):
            if os.fork() == 0:
                for step in range({count} // 4):
                    exp.log({{"reward": actor}}, step * 4 + actor)
                    if step % (5 * 4**actor) == 0:
                        exp.flush()
                os._exit(0)
        for actor in range(4):
            os.wait()
    """)
    expected = [(step, step % 4) for step in range(count)]
    for board in boards:
        (run,) = wait_until(board.runs)
        eventually(lambda board=board, run=run: board.curve(run, "reward"), expected)
