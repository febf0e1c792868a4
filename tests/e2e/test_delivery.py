"""Every point arrives exactly once, whatever dies or is away."""

import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from harness import BIN, ROOT, eventually, wait_until


def log(trainer, begin, end):
    trainer.do(f"for step in range({begin}, {end}): exp.log({{'x': step * 2}}, step=step)")


def doubled(count):
    return [(step, step * 2) for step in range(count)]


@pytest.mark.sanitized
def test_the_server_is_killed_in_mid_run(world, server, boards):
    trainer = world.trainer('"a"')
    log(trainer, 0, 3000)
    server.kill()
    log(trainer, 3000, 7000)
    server.start()
    log(trainer, 7000, 10000)
    assert trainer.exit() == 0
    assert world.curve("a", "x", "--all") == doubled(10000)
    assert world.status("a") == "finished"
    for board in boards:
        eventually(lambda b=board: b.curve("p/a", "x"), doubled(10000))


def test_the_server_is_killed_again_and_again_during_a_burst(world, server):
    trainer = world.trainer('"a"')
    count = 300_000
    for part in range(5):
        log(trainer, part * count // 5, (part + 1) * count // 5)
        server.kill()
        server.start()
        wait_until(lambda: world.show("a")["series"])
    assert trainer.exit() == 0
    assert world.curve("a", "x", "--all") == doubled(count)


def test_the_trainer_is_killed_right_after_a_burst(world, boards):
    world.python(
        """
        exp = trackd.init("a")
        for step in range(5030):
            exp.log({"x": step * 2})
        os.kill(os.getpid(), 9)
        """,
        code=-9,
    )
    eventually(lambda: world.status("a"), "killed")
    assert world.curve("a", "x", "--all") == doubled(5030)
    for board in boards:
        eventually(lambda b=board: b.curve("p/a", "x"), doubled(5030))
    eventually(lambda: (world.daemons("agent"), os.listdir(world.spool)), ([], []))


def test_training_starts_before_the_server(world, server):
    server.stop()
    trainer = world.trainer('"a"')
    log(trainer, 0, 100)
    assert trainer.ask("exp.flush(timeout=0.2)") is False
    assert trainer.stderr.count(f"cannot reach the server at {server.address}") == 1
    server.start()
    assert trainer.ask("exp.flush()") is True
    assert world.curve("a", "x", "--all") == doubled(100)


def test_an_agent_that_dies_is_started_again(world, server):
    trainer = world.trainer('"a"')
    log(trainer, 0, 100)
    world.kill_agents()
    log(trainer, 100, 200)
    assert trainer.ask("exp.flush()") is True
    assert world.curve("a", "x", "--all") == doubled(200)


def test_the_agent_outlasts_the_signals_of_a_scheduler(world, server):
    trainer = world.trainer('"a"')
    (agent,) = world.daemons("agent")
    for sent in (signal.SIGUSR1, signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        os.kill(agent, sent)
    log(trainer, 0, 100)
    trainer.kill()
    eventually(lambda: world.status("a"), "killed")
    assert world.curve("a", "x") == doubled(100)


def test_a_server_that_never_answers_does_not_hang_the_exit(world, server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        done = world.python(
            'trackd.init("a").log({"x": 0})',
            TRACKD_SERVER=f"127.0.0.1:{silent.getsockname()[1]}",
            TRACKD_EXIT_TIMEOUT=0.5,
        )
        eventually(lambda: world.daemons("agent"), [])
    assert "has not answered" in done.stderr
    command = done.stderr.split("to deliver it, run: ")[1].strip()
    world.run(command.split(), settings={"TRACKD_SPOOL": None})
    assert (world.curve("a", "x"), world.status("a")) == ([(0, 0)], "finished")


def test_an_offline_run_is_synced_repeatedly_while_it_grows(world, server):
    trainer = world.trainer('"a", params={"lr": 1}', TRACKD_OFFLINE=1)
    assert world.daemons("agent") == []
    assert world.json("ls") == []
    for end in range(20_000, 100_001, 20_000):
        log(trainer, end - 20_000, end)
        trainer.do("open('m', 'w').write(str(step)); exp.checkpoint('m')")
        syncs = [world.spawn([BIN / "track", "sync"], stdout=subprocess.DEVNULL) for _ in range(2)]
        assert [sync.wait() for sync in syncs] == [0, 0]
        assert world.show("a")["series"][0]["count"] == end
        assert world.status("a") == "running"

    assert trainer.ask("exp.flush()") is False
    assert trainer.exit() == 0
    assert "track sync" in trainer.stderr
    world.track("sync")
    assert world.curve("a", "x", "--all") == doubled(100_000)
    shown = world.show("a")
    assert (shown["status"], shown["params"], len(shown["checkpoints"])) == (
        "finished",
        {"lr": 1},
        5,
    )
    assert "nothing is waiting" in world.track("sync").stdout


def test_a_moved_spool_with_a_torn_tail_is_delivered(world, server):
    trainer = world.trainer('"a", params={"lr": 1}', TRACKD_OFFLINE=1, TRACKD_SERVER=None)
    log(trainer, 0, 100)
    trainer.kill()
    moved = shutil.move(world.spool, world.folder / "moved")
    (segment,) = moved.rglob("*.journal")
    segment.write_bytes(segment.read_bytes().rstrip(b"\0")[:-3])
    assert "torn last record" in world.track("sync", "--spool", moved).stderr
    assert world.curve("a", "x") == doubled(99)
    assert (world.status("a"), world.show("a")["params"]) == ("killed", {"lr": 1})


@pytest.mark.sanitized
def test_sync_may_run_beside_the_agent(world, server):
    trainer = world.trainer('"a"')
    for end in range(30_000, 150_001, 30_000):
        log(trainer, end - 30_000, end)
        world.track("sync")
    assert (trainer.exit(), trainer.stderr) == (0, "")
    assert world.curve("a", "x", "--all") == doubled(150_000)
    assert world.show("a")["notices"] == []


def test_a_run_goes_only_to_the_store_that_first_acknowledged_it(world, server):
    other = world.serve()
    trainer = world.trainer('"a"', TRACKD_OFFLINE=1)
    log(trainer, 0, 10)
    world.track("sync")
    log(trainer, 10, 20)
    world.track("sync", "--server", other.address)
    assert world.json("ls", "--server", other.address) == []
    assert world.curve("a", "x") == doubled(20)

    server.stop()
    shutil.rmtree(server.data)
    server.start()
    assert "began on store" in world.track("sync", code=1).stderr
    assert world.json("ls") == []


def test_a_gap_after_a_restore_is_reported_and_the_rest_arrives(world, server):
    trainer = world.trainer('"a"')
    log(trainer, 0, 10)
    trainer.do("exp.flush()")
    server.stop()
    backup = shutil.copytree(server.data, world.folder / "backup")
    server.start()
    log(trainer, 10, 50_000)
    trainer.do("exp.flush()")
    server.stop()
    shutil.rmtree(server.data)
    backup.rename(server.data)
    server.start()
    log(trainer, 50_000, 50_010)
    assert trainer.exit() == 0
    curve = world.curve("a", "x", "--all")
    assert curve[:10] + curve[-10:] == doubled(10) + doubled(50_010)[-10:]
    assert "restored from a backup" in trainer.stderr


def test_one_damaged_run_does_not_hold_up_the_others(world, server):
    for name in "abc":
        world.python(f'trackd.init("{name}").log({{"x": 0}})', TRACKD_OFFLINE=1)
    damaged = next(world.spool.glob("*/run"))
    damaged.write_bytes(b"\xc1")
    assert f"{damaged} is damaged" in world.track("sync", code=1).stderr
    assert [e["status"] for e in world.json("ls")] == ["finished"] * 2


def test_without_a_server_the_embedded_one_serves(world):
    trainers = [world.trainer() for _ in range(3)]
    for rank, trainer in enumerate(trainers):
        trainer.send(f'trackd.init(key="a", rank={rank}).log({{"x": {rank}}})')
    assert [(trainer.exit(), trainer.stderr) for trainer in trainers] == [(0, "")] * 3
    assert world.curve("a", "x", "--rank", 2) == [(0, 2)]
    data = world.folder / "share/trackd"
    assert data.stat().st_mode & 0o077 == 0
    wait_until(lambda: list(data.glob("export/p/a/rank-2/*tfevents*")))

    eventually(lambda: world.daemons("--data"), [])
    assert world.status("a") == "finished"


def test_a_short_soak(world):
    command = [sys.executable, ROOT / "tests/soak/soak.py", "--writers", "6", "--faults", "60"]
    settings = {"PYTHONPATH": ROOT / "tests/e2e", "TMPDIR": world.folder}
    done = world.run(command, code=None, settings=settings, timeout=600)
    if "run it as root" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stdout + done.stderr
