import os
import random

import pytest

import trackd
from harness import files_in, size_of
from harness.events import header, scalars, write

pytestmark = pytest.mark.conformance


@pytest.mark.sanitized
def test_a_checkpoint_comes_back_and_is_stored_and_sent_once(world, server, relay):
    weights = random.Random(1).randbytes(20_000_000)
    write(world.work / "out/model.bin", weights)
    trainer = world.trainer('"a"', TRACKD_SERVER=relay.address)
    trainer.do('exp.checkpoint("out/model.bin", step=1); assert exp.flush()')
    stored, sent = size_of(server.data / "packs"), relay.sent
    trainer.do('exp.checkpoint("out/model.bin", step=2); assert exp.flush()')
    assert size_of(server.data / "packs") == stored < 1.01 * len(weights)
    assert relay.sent - sent < 50_000

    changed = weights[:5_000_000] + b"inserted" + weights[5_000_000:]
    write(world.work / "out/model.bin", changed)
    trainer.do('exp.checkpoint("out/model.bin", step=3); open("out/model.bin", "w").close()')
    assert trainer.exit() == 0
    assert size_of(server.data / "packs") - stored < 2_200_000
    for step, expected in ((1, weights), (2, weights), (3, changed)):
        world.track("checkout", "a", "--step", step, "-o", f"at{step}")
        assert files_in(world.work / f"at{step}") == {"out/model.bin": expected}


def test_a_folder_keeps_modes_links_and_odd_names(world, server):
    folder = world.work / "ckpt"
    for name, content in {"empty": b"", "a b/ü\n": b"1", os.fsdecode(b"\xff"): b"2"}.items():
        write(folder / name, content)
    (folder / "nothing").mkdir()
    (folder / "link").symlink_to("empty")
    (folder / "empty").chmod(0o750)
    world.python('trackd.init("a").checkpoint("ckpt/")')
    world.track("checkout", "a", "-o", "back")
    back = world.work / "back/ckpt"
    assert files_in(back) == files_in(folder)
    assert (back / "nothing").is_dir()
    assert os.readlink(back / "link") == "empty"
    assert (back / "empty").stat().st_mode & 0o777 == 0o750


def test_files_get_the_relative_paths_they_were_saved_from(world, server):
    for path in (world.work / "src/in/m", world.work / "beside/m", world.folder / "far/m"):
        write(path, b"x")
    world.python(f"""
        exp = trackd.init("a", path="src")
        paths = [os.path.abspath("src/in/m"), "beside/m", "{world.folder}/far/m"]
        for step, path in enumerate(paths):
            exp.checkpoint(path, step=step)
    """)
    for step, expected in enumerate(["in/m", "beside/m", "m"]):
        world.track("checkout", "a", "--step", step, "--no-code", "-o", f"at{step}")
        assert list(files_in(world.work / f"at{step}")) == [expected]


def test_the_latest_is_by_attempt_not_by_step(world, server):
    save = """
        exp = trackd.init(key="a")
        for step in {}:
            open("m", "w").write(str(step))
            exp.checkpoint("m", step)
    """
    world.python(save.format([100, 300]), TRACKD_OFFLINE=1)
    world.python(save.format([250, 200]), TRACKD_SPOOL=world.folder / "other")
    world.track("sync")
    world.track("checkout", "a", "-o", "back")
    assert files_in(world.work / "back") == {"m": b"200"}
    refusal = world.track("checkout", "a", "--step", 5, "-o", "x", code=3).stderr
    assert "the latest are at steps 200, 250, 300, 100" in refusal


def test_metrics_are_kept_with_or_without_files(world, server):
    world.python("""
        exp = trackd.init("a")
        exp.log({"x": 1}, step=4)
        metrics = {"acc": 0.5, "bad": float("nan")}
        exp.checkpoint(metrics=metrics, primary_metric=("acc", "maximize"))
    """)
    (saved,) = world.show("a")["checkpoints"]
    assert (saved["step"], saved["file_count"], saved["metrics"]) == (
        4,
        0,
        {"acc": 0.5, "bad": "NaN"},
    )
    assert saved["primary_metric"] == {"name": "acc", "goal": "maximize"}


def test_checkpoints_inside_the_log_folder_are_not_logs(world, server):
    write(world.work / "logs/events.out.tfevents.1", header() + scalars([0], 1))
    write(world.work / "logs/last.ckpt", b"weights")
    world.python('trackd.init("a", logs_path="logs").checkpoint("logs")')
    world.track("checkout", "a", "-o", "back")
    world.track("checkout", "a", "--logs", "-o", "logs-back")
    assert list(files_in(world.work / "back")) == ["logs/last.ckpt"]
    assert list(files_in(world.work / "logs-back")) == ["events.out.tfevents.1"]


def test_checkout_replaces_nothing_unasked_and_never_leaves_its_folder(world, server):
    write(world.work / "out/m", b"saved")
    world.python('trackd.init("a").checkpoint("out")')
    world.track("checkout", "a", "-o", ".")
    write(world.work / "out/m", b"newer")
    assert "--force" in world.track("checkout", "a", "-o", ".", code=1).stderr
    assert (world.work / "out/m").read_bytes() == b"newer"

    (world.work / "back").mkdir()
    (world.work / "back/out").symlink_to(world.work / "out")
    world.track("checkout", "a", "-o", "back", code=1)
    world.track("checkout", "a", "-o", "back", "--force")
    assert (world.work / "back/out/m").read_bytes() == b"saved"
    assert (world.work / "out/m").read_bytes() == b"newer"


@pytest.mark.local_packs
def test_a_damaged_pack_is_noticed(world, server):
    write(world.work / "m", random.Random(1).randbytes(100_000))
    world.python('trackd.init("a").checkpoint("m")')
    (pack,) = server.data.glob("packs/*/*")
    damaged = bytearray(pack.read_bytes())
    damaged[5000] ^= 1
    pack.write_bytes(damaged)
    assert "is damaged in the store" in world.track("checkout", "a", "-o", "back", code=1).stderr
    assert files_in(world.work / "back") == {}


@pytest.mark.local_packs
def test_an_upload_that_always_fails_half_way_does_not_hang_the_exit(world, server):
    weights = random.Random(1).randbytes(20_000_000)
    write(world.work / "m", weights[:12_000_000])
    world.python('trackd.init("a").checkpoint("m")')
    (server.data / "packs").rename(server.data / "away")
    (server.data / "packs").touch()
    write(world.work / "m", weights)
    done = world.python('trackd.init("b").checkpoint("m")', TRACKD_EXIT_TIMEOUT=3)
    assert "to deliver it, run" in done.stderr

    (server.data / "packs").unlink()
    (server.data / "away").rename(server.data / "packs")
    world.track("sync")
    world.track("checkout", "b", "-o", "back")
    assert files_in(world.work / "back") == {"m": weights}


def test_a_link_to_outside_is_stored_as_what_it_leads_to(world, server):
    write(world.folder / "cache/blob", b"weights")
    write(world.work / "out/config", b"{}")
    (world.work / "out/base").symlink_to(world.folder / "cache/blob")
    (world.work / "out/inner").symlink_to("config")
    world.python('trackd.init("a").checkpoint("out")')
    (world.folder / "cache/blob").unlink()
    world.track("checkout", "a", "-o", "back")
    assert (world.work / "back/out/base").read_bytes() == b"weights"
    assert os.readlink(world.work / "back/out/inner") == "config"


def test_a_file_that_is_rewritten_during_the_copy_is_stored_in_a_state_that_it_had(world, server):
    world.python("""
        import threading, time
        file = os.open("m", os.O_RDWR | os.O_CREAT)
        os.truncate(file, 32 << 20)
        def rewrite():
            until = time.monotonic() + 1
            while (now := time.monotonic()) < until:
                for offset in ((32 << 20) - 32, 0):
                    os.pwrite(file, repr(now).encode().ljust(32), offset)
        threading.Thread(target=rewrite).start()
        while not any(os.pread(file, 1, 0)):
            pass
        assert trackd.init("a").checkpoint("m")
    """)
    stored = world.connect().checkpoint("a").open().read()
    assert stored[:32] == stored[-32:]


def test_a_metric_does_not_bring_back_what_a_user_has_removed(world, server):
    world.python('exp = trackd.init("a")\nfor step in (1, 2): exp.checkpoint(".", step)')
    held = world.connect().checkpoint("a@1")
    world.track("rm", "a@1")
    with pytest.raises(trackd.NotFoundError):
        held.update({"acc": 1})
    assert world.steps("a") == [2]
