import random
import threading
import time

import pytest

from harness import BIN, eventually, files_in, noise, size_of, sizes_in, wait_until
from harness.events import write

pytestmark = pytest.mark.conformance

SAVE = """
def save(step, loss, **options):
    open("m", "w").write(str(step))
    exp.checkpoint("m", step, {"loss": loss}, ("loss", "minimize"), **options)
    assert exp.flush()
"""


def store(world, name, **files):
    for path, content in files.items():
        write(world.work / name / path, content)
    # Without system metrics, whose event file the server would put into a pack at some later time.
    world.python(f'trackd.init("{name}", system_metrics=False).checkpoint("{name}")')


def comes_back(world, name):
    back = world.new_path("back")
    world.track("checkout", name, "-o", back)
    return files_in(back / name) == files_in(world.work / name)


def test_the_best_the_last_and_the_wanted_stay(world, server):
    trainer = world.trainer('"a", keep_best=2, keep_last=2')
    trainer.do(SAVE + 'save(0, 9, aliases=["init"]); save(1, 8)')
    world.python('trackd.init("child", start_from="a@1")')
    trainer.do("""
        for step, loss in enumerate([float("nan"), 1, 5, 2, 7, 6, 8], start=2):
            save(step, loss)
    """)
    assert world.steps("a") == [0, 1, 3, 5, 7, 8]
    assert "is in the trash" in world.track("checkout", "a@4", code=3).stderr
    assert "the best 2 and the last 2" in world.track("retention", "a", "--keep-last", 2).stdout
    world.track("restore", "a@4")
    trainer.do("save(9, 0)")
    assert world.steps("a") == [0, 1, 3, 4, 8, 9]
    assert "has the alias" in world.track("rm", "a@init", code=1).stderr
    assert "started from" in world.track("rm", "a@1", code=1).stderr


def test_a_project_has_a_default_and_nothing_goes_without_one(world, server):
    for init in ('"a"', '"own", keep_last=2', '"elsewhere", project="q"'):
        world.trainer(init).do(SAVE + "for step in range(4): save(step, step)")
    assert "2 checkpoints would go" in world.track("retention", "--keep-best", 1, "-n").stdout
    assert world.steps("a") == [0, 1, 2, 3]
    world.track("retention", "--keep-best", 1)
    world.trainer('"later"').do(SAVE + "for step in range(4): save(step, step)")
    assert [world.steps(name) for name in ("a", "later", "own")] == [[0, 3], [0, 3], [0, 2, 3]]
    assert len(world.connect().experiment("elsewhere").checkpoints()) == 4
    assert "keeps the best 1 and the last 1" in world.track("retention").stdout


def test_a_late_evaluation_wins_a_checkpoint_back_from_retention(world, server):
    trainer = world.trainer('"a", keep_best=1')
    trainer.do(SAVE + "save(0, 5); save(1, 6)")
    evaluated = world.connect().checkpoint("a")
    trainer.do("save(2, 7)")
    evaluated.update({"loss": 1})
    assert world.steps("a") == [1, 2]


def test_the_trash_takes_the_export_along_and_gives_all_back(world, server):
    world.python('trackd.init(key="a").log({"x": 1})')
    world.track("mirror", "mirror", "--once")
    wait_until(lambda: list(server.export.glob("p/a/*tfevents*")))
    world.track("rm", "a")
    wait_until(lambda: not (server.export / "p/a").exists())
    world.track("mirror", "mirror", "--once")
    assert not (world.work / "mirror/p/a").exists()
    assert world.json("ls") == []
    assert "is in the trash" in world.track("show", "a", code=3).stderr

    world.python('trackd.init(key="a").log({"x": 2})')
    assert world.curve("a", "x") == [(0, 2)]
    assert "now belongs to" in world.track("restore", "a", code=1).stderr
    world.track("rm", "--filter", "x = 2")
    world.track("restore", world.json("restore")[1]["id"][:8])
    assert world.curve("a", "x") == [(0, 1)]
    wait_until(lambda: list(server.export.glob("p/a/*tfevents*")))


def test_a_late_client_does_not_bring_back_what_was_deleted(world, server):
    world.python('trackd.init(key="a").log({"x": 0})', TRACKD_OFFLINE=1)
    running = world.trainer('key="a"', TRACKD_SPOOL=world.folder / "other")
    assert "is running" in world.track("rm", "a", code=1).stderr
    world.track("rm", "a", "--force")
    assert running.ask('exp.log({"x": 1}) or exp.flush()')
    assert "is in the trash" in running.stderr

    world.track("gc")
    assert not running.ask('exp.log({"x": 2}) or exp.flush()')
    assert running.exit() == 0
    assert "was deleted" in running.stderr
    assert "was deleted" in world.track("sync", code=1).stderr
    assert "nothing is waiting" in world.track("sync").stdout
    assert "refused" in world.track("status", code=1).stdout
    assert world.json("ls") == world.json("restore") == []


def test_gc_frees_what_only_the_trash_has(world, server):
    store(world, "kept", shared=noise(1), own=noise(2))
    write(world.work / "logs/big.log", noise(5))
    write(world.work / "gone/shared", noise(1))
    write(world.work / "gone/own", noise(3))
    write(world.work / "gone/taken-up", noise(4))
    world.python("""
        import random
        exp = trackd.init("gone", logs_path="logs")
        exp.checkpoint("gone")
        for step in range(200_000):
            exp.log({"x": random.random()})
    """)
    store(world, "later", m=noise(4))
    eventually(world.count_uncompacted, 0)  # Until then, sizes change.
    usage = world.json("du")
    assert usage["total"]["logical_bytes"] == 7 * 3_000_000 + 200_000 * 24
    assert 16_000_000 < usage["total"]["stored_bytes"] < 18_000_000

    world.track("rm", "gone")
    assert world.json("gc", "--older-than", "1h")["freed_bytes"] == 0
    promised = world.json("gc", "--dry-run")
    assert abs(promised["freed_bytes"] / world.json("du")["trash"]["stored_bytes"] - 1) < 0.02
    assert size_of(server.packs) > 15_000_000
    assert world.json("gc") == promised
    assert size_of(server.packs) < 9_300_000
    if not world.engines:  # PostgreSQL keeps the room, to use it again.
        assert (server.data / "metadata.db").stat().st_size < 600_000
    assert comes_back(world, "kept") and comes_back(world, "later")
    assert "is not in the trash" in world.track("restore", "gone", code=3).stderr


@pytest.mark.local_packs
def test_gc_goes_on_past_a_missing_pack(world, server):
    store(world, "damaged", m=noise(1))
    for pack in list(server.packs.glob("*/*")):
        pack.unlink()
    store(world, "gone", m=noise(2))
    store(world, "kept", m=noise(3))
    world.track("rm", "gone")
    world.track("gc")
    assert size_of(server.packs) < 3_100_000
    assert comes_back(world, "kept")


def test_gc_spares_an_upload_that_is_under_way(world, server, relay):
    write(world.work / "a/m", noise(1, 60_000_000))
    relay.limit = 45_000_000
    trainer = world.trainer('"a"', TRACKD_SERVER=relay.address)
    trainer.do('exp.checkpoint("a")')
    wait_until(lambda: relay.sent >= relay.limit and size_of(server.packs) > 10**6)
    # Lets the last calls end: a pack that is not indexed yet may be freed, and is written again.
    server.stop()
    server.start()
    assert world.json("gc")["freed_bytes"] == 0
    relay.limit = float("inf")
    assert trainer.ask("exp.flush()") and comes_back(world, "a")


@pytest.mark.sanitized
def test_gc_disturbs_neither_uploads_nor_reads(world, server):
    """Each checkpoint takes up files that have just become garbage, in packs with others."""
    trainer = world.trainer('"a", keep_last=1')
    write(world.work / "a/constant", noise(0, 500_000))
    stop, failures = threading.Event(), []

    def repeat(work):
        try:
            while not stop.is_set():
                work()
        except Exception as error:
            failures.append(error)

    def read():
        assert world.connect().checkpoint("a@first").open("a/constant").read() == noise(0, 500_000)

    trainer.do('exp.checkpoint("a", aliases="first"); exp.flush()')
    threads = [threading.Thread(target=repeat, args=[w]) for w in (read, lambda: world.track("gc"))]
    for thread in threads:
        thread.start()
    try:
        dice = random.Random(1)
        for step in range(40):
            for name in "xyz":
                write(world.work / "a" / name, noise(dice.randint(1, 6), 400_000))
            assert trainer.ask(f'exp.checkpoint("a", {step}) and exp.flush()')
            assert comes_back(world, "a")
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert failures == []


def test_gc_may_be_killed_at_any_point(world, server):
    dice = random.Random(1)
    files = {f"{number}": noise(number, 300_000) for number in range(60)}
    for round_ in range(6):
        kept = dict(dice.sample(sorted(files.items()), 20))
        store(world, f"gone{round_}", **files)
        store(world, f"kept{round_}", **kept)
        world.track("rm", f"gone{round_}", *([f"kept{round_ - 1}"] if round_ else []))
        before = sizes_in(server.packs)
        collecting = world.spawn([BIN / "track", "gc"])
        # In some rounds while rows are deleted; in the others once a pack is written or removed.
        deadline = time.monotonic() + (dice.uniform(0.01, 0.06) if round_ % 2 else 60)
        while time.monotonic() < deadline and sizes_in(server.packs) == before:
            pass
        server.kill()
        collecting.wait()
        server.start()
        assert comes_back(world, f"kept{round_}")

    world.track("gc")
    assert size_of(server.packs) < 20 * 300_000 * 1.06
    assert comes_back(world, "kept5")
