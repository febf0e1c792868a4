import io
import json
import random
import time

import pytest

import trackd
from harness import BIN, eventually, files_in, noise, size_of, wait_until
from harness.events import write

pytestmark = pytest.mark.conformance

SAVE = """
def save(step, exp=None, **options):
    open("m", "w").write(str(step))
    return (exp or globals()["exp"]).checkpoint("m", step, **options)
"""


def trainer_of(world, init, **settings):
    trainer = world.trainer(init, **settings)
    trainer.do(SAVE)
    return trainer


@pytest.fixture
def scored(world, server):
    trainer = trainer_of(world, '"a@b"')
    trainer.do("""
        for step, loss in enumerate([0.5, float("nan"), 0.2, 0.3]):
            save(step, metrics={"loss": loss}, primary_metric=("loss", "minimize"), aliases="warm")
        save(4, metrics={"loss": float("nan")})
        exp.checkpoint(step=5, metrics={"loss": 0.1})
    """)
    assert trainer.exit() == 0


def test_a_checkpoint_is_chosen_in_every_way(world, scored):
    first = world.show("a@b")["checkpoints"][0]["id"]
    client = world.connect()
    for reference, step in {
        "a@b": 4,
        "a@b@latest": 4,
        "a@b@best": 2,
        "a@b@1": 1,
        "a@b@warm": 3,
        "@warm": 3,
        f"a@b@{first[:8]}": 0,
        first[:10]: 0,
    }.items():
        world.track("checkout", reference, "-o", "back", "--force")
        assert files_in(world.work / "back") == {"m": str(step).encode()}, reference
        assert client.checkpoint(reference).step == step
    assert 'did you mean "best"' in world.track("checkout", "a@b@bets", code=3).stderr
    assert "cannot be an alias" in world.track("alias", "a@b", "17", code=2).stderr


def test_a_later_evaluation_adds_metrics_and_may_change_the_best(world, scored):
    experiment = world.connect().experiment("a@b")
    experiment.checkpoint(0).update({"test/acc": 0.9}, add_aliases=["paper"])
    world.track("edit", "a@b@1", "--metric", "test/acc=0.8")
    assert experiment.checkpoint("paper").metrics == {"loss": 0.5, "test/acc": 0.9}
    experiment.checkpoint("latest").update(primary_metric=("test/acc", "maximize"))
    assert [c.step for c in experiment.checkpoints() if c.best] == [0]
    world.track("alias", "a@b", "paper", "--remove")
    assert experiment.checkpoint(0).aliases == []


def test_checkout_asks_on_a_terminal(world, scored):
    write(world.work / "m", b"mine")
    assert "nothing was written" in world.on_terminal("checkout", "a@b", typed="\n")
    with pytest.raises(trackd.Error, match="overwrite=True"):
        world.connect().checkpoint("a@b").checkout(world.work)
    assert (world.work / "m").read_bytes() == b"mine"
    assert "Replace 1 file" in world.on_terminal("checkout", "a@b", typed="y\n")
    assert (world.work / "m").read_bytes() == b"4"


def test_only_what_differs_is_fetched(world, server, relay):
    weights = random.Random(1).randbytes(30_000_000)
    write(world.work / "out/m", weights)
    write(world.work / "out/same", weights[::-1])
    world.python('trackd.init("a").checkpoint("out")')
    write(world.work / "out/m", weights[:9_000_000] + b"changed" + weights[9_000_100:])
    world.track("checkout", "a", "--force", TRACKD_SERVER=relay.address)
    assert (world.work / "out/m").read_bytes() == weights
    assert relay.received < 2_200_000


def test_an_open_file_seeks_and_fetches_only_what_is_read(world, server, relay):
    dice = random.Random(1)
    weights = dice.randbytes(20_000_000) + bytes(3_000_000)
    write(world.work / "out/blobs/m", weights)
    (world.work / "out/last").symlink_to("blobs")
    world.python('trackd.init("a").checkpoint("out")')
    checkpoint = trackd.connect(relay.address).checkpoint("a")
    assert checkpoint.files() == ["out/blobs/m", "out/last"]
    with checkpoint.open("out/last/m") as file:
        assert file.seek(-3_000_010, io.SEEK_END) == 19_999_990
        assert file.read(10) == weights[19_999_990:20_000_000]
        assert relay.received < 2_200_000
        for _ in range(30):
            offset, size = dice.randrange(len(weights) + 5), 2 ** dice.randrange(23)
            file.seek(offset)
            assert file.read(size) == weights[offset : offset + size]
        file.seek(0)
        assert file.read() == weights
    with pytest.raises(trackd.NotFoundError, match="out/blobs/m"):
        checkpoint.open("m")


@pytest.mark.heavy
def test_torch_loads_an_open_file(world, server, torch_bin):
    trainer = world.trainer('"a"', python=torch_bin / "python")
    assert trainer.do("""
        import torch
        state = {"w": torch.randn(3000, 2000), "b": torch.randn(7).bfloat16()}
        torch.save(state, "model.pt")
        exp.checkpoint("model.pt")
        exp.flush()
        loaded = torch.load(trackd.connect().checkpoint("a").open("model.pt"))
        result = all(torch.equal(loaded[name], state[name]) for name in state)
    """)


def test_a_restart_gets_its_last_checkpoint_and_hears_of_a_newer_one(world, server):
    first = trainer_of(world, 'key="a"')
    assert first.ask("exp.restore()") is None
    first.do("save(10); exp.flush()")
    server.stop()
    first.do("save(20)")
    first.kill()
    world.kill_agents()

    second = world.trainer('key="a"', TRACKD_EXIT_TIMEOUT=1)
    refusal = second.do("try: exp.restore()\nexcept trackd.UnavailableError as e: result = str(e)")
    assert "which checkpoint to resume from" in refusal
    assert world.trainer('"unkeyed"').ask("exp.restore()") is None

    world.kill_agents()  # They would deliver step 20 as soon as the server is back.
    server.start()
    assert second.do("c = exp.restore(); result = c.step, c.newer_step_in_spool") == [10, 20]
    assert (world.work / "m").read_text() == "10"
    assert "of step 20, still waits in the spool" in second.stderr
    world.track("sync")
    assert second.do("c = exp.last_checkpoint(); result = c.step, c.newer_step_in_spool") == [
        20,
        None,
    ]


def test_a_requeued_job_restores_through_its_own_link_to_scratch(world, server):
    (world.folder / "scratch").mkdir()
    (world.work / "out").symlink_to(world.folder / "scratch")
    script = """
        exp = trackd.init("a")
        print(exp.restore() and open("out/m").read())
        open("out/m", "w").write("saved")
        exp.checkpoint("out/m")
        os.remove("out/m")
    """
    said = [world.python(script, SLURM_JOB_ID=7, SLURM_RESTART_COUNT=n).stdout for n in (0, 1)]
    assert said == ["None\n", "saved\n"]
    assert (world.work / "out").is_symlink()


def test_restore_puts_files_back_where_they_were_and_spares_a_newer_folder(world, server):
    for path in ("src/train.py", "out/m", "../far/m", "ckpt/1/m", "ckpt/2/m"):
        write(world.work / path, path.encode())
    (world.work / "ckpt/last").symlink_to("1")
    trainer = world.trainer('"a", path="src"')
    for path in ("out/m", "../far/m"):
        trainer.do(f'exp.checkpoint("{path}"); os.remove("{path}"); exp.flush(); exp.restore()')
        assert (world.work / path).read_text() == path
    trainer.do('exp.checkpoint("ckpt/last"); exp.flush()')
    trainer.do('os.remove("ckpt/last"); os.symlink("2", "ckpt/last"); exp.restore()')
    assert (world.work / "ckpt/last/m").read_text() == "ckpt/1/m"
    assert (world.work / "ckpt/2/m").read_text() == "ckpt/2/m"


def test_the_only_checkpoint_is_delivered_rather_than_starting_over(world, server):
    offline = trainer_of(world, 'key="a"', TRACKD_OFFLINE=1)
    offline.do("save(7)")
    offline.kill()
    assert world.trainer('key="a"').ask("exp.restore().step") == 7


def test_an_experiment_starts_from_another_and_records_it(world, scored):
    tuning = trainer_of(world, 'key="tune", start_from="a@b@best"', TRACKD_PROJECT="other")
    assert tuning.ask("exp.restore('base').step") == 2
    assert files_in(world.work / "base") == {"m": b"2"}
    tuning.do("save(100); exp.flush()")
    assert tuning.ask("exp.last_checkpoint().step") == 100
    (child,) = world.connect().experiments("started_from = a@b")
    assert child.started_from_checkpoint_id == world.connect().checkpoint("a@b@2").id

    mistaken = world.python('trackd.init(start_from="nothing").restore()', code=1).stderr
    assert "start_from is not recorded" in mistaken and "trackd.NotFoundError" in mistaken


def test_a_reference_is_recorded_and_nothing_copied(world, server):
    write(world.work / "big/m", bytes(1_000_000))
    world.python("""
        exp = trackd.init("a")
        assert exp.checkpoint("big", 1, by_reference=True)
        assert exp.checkpoint("s3://bucket/run/2", 2, by_reference=True)
        assert not exp.checkpoint("missing", 3, by_reference=True)
    """)
    references = [c["external_uri"] for c in world.show("a")["checkpoints"]]
    assert references == [str(world.work / "big"), "s3://bucket/run/2"]
    assert size_of(server.data / "packs") == 0
    assert "its files are at s3://bucket/run/2" in world.track("checkout", "a", code=3).stderr


def test_an_interrupted_upload_resumes(world, server, relay):
    weights = random.Random(1).randbytes(150_000_000)
    write(world.work / "m", weights)
    relay.limit = 0.6 * len(weights)
    trainer = world.trainer('"a"', TRACKD_SERVER=relay.address)
    trainer.do('exp.checkpoint("m")')
    wait_until(lambda: relay.sent >= relay.limit)
    assert world.steps("a") == []
    relay.limit = float("inf")
    assert trainer.ask("exp.flush()")
    assert relay.sent < 1.25 * len(weights)
    assert world.connect().checkpoint("a").open().read() == weights


@pytest.mark.local_packs
def test_scalars_pass_a_checkpoint_that_is_stuck(world, server):
    (server.data / "packs").rmdir()
    (server.data / "packs").touch()
    trainer_of(world, '"a"').do('save(1); exp.log({"x": 1}, step=1)')
    eventually(lambda: world.curve("a", "x"), [(1, 1)])
    assert world.steps("a") == []


def test_at_its_limit_the_spool_skips_files_and_says_so(world, server):
    trainer = world.trainer('"a"', TRACKD_OFFLINE=1, TRACKD_SPOOL_LIMIT="1MiB")
    write(world.work / "m", bytes(300_000))
    saved = trainer.ask('[exp.checkpoint("m", step, {"x": step}) for step in range(100)]')
    assert saved == [True] * 3 + [False] * 97
    assert size_of(world.spool) < 1.1 * 2**20
    assert "raise TRACKD_SPOOL_LIMIT" in trainer.stderr
    assert world.json("status")["spool_bytes"] == 900_000
    trainer.exit()
    world.track("sync")
    shown = world.show("a")
    assert [c["file_count"] for c in shown["checkpoints"]] == [1] * 3 + [0] * 97
    assert "step 3 is not saved" in shown["notices"][0]["text"]
    assert world.connect().checkpoint("a").step == 2


def test_with_a_working_server_every_checkpoint_is_stored_whatever_the_limit(world, server):
    trainer, other = (world.trainer(name, TRACKD_SPOOL_LIMIT="1MiB") for name in ('"a"', '"b"'))
    write(world.work / "m", bytes(600_000))
    other.send('assert all(exp.checkpoint("m", step) for step in range(10))')
    assert trainer.ask('all(exp.checkpoint("m", step) for step in range(10)) and exp.flush()')
    assert other.exit() == 0
    assert world.steps("a") == world.steps("b") == list(range(10))
    write(world.work / "m", noise(1))
    assert trainer.ask('exp.checkpoint("m", 10, {"acc": 1}, aliases="large") and exp.finish()')
    assert trainer.stderr == ""
    assert world.connect().checkpoint("a@large").open().read() == noise(1)


def test_a_slow_link_is_progress(world, server, relay):
    relay.bytes_per_second = 125_000
    trainer = world.trainer('"a"', TRACKD_SERVER=relay.address, TRACKD_EXIT_TIMEOUT=6)
    write(world.work / "m", noise(1, 1_500_000))
    assert trainer.ask('exp.checkpoint("m", 1) and exp.flush()')


def test_cpp_reads_what_it_saved(world, server):
    started = time.time()
    assert world.run([BIN / "reading_program"]).stdout.split() == [
        *(
            "fresh",
            "resumed=3",
            "best=2",
            "file=step-2",
            "seek=2",
            "big=123456789012345678901234567890",
        ),
        *("points=3", "last=0.5", "label=done", "step=3", "alias=1"),
        *("moves=1", "middle=0.1", "missing"),
    ]
    assert files_in(world.work / "back") == {"m": b"step-1"}
    assert len(json.loads((world.work / "described.json").read_text())["writers"]) == 2
    assert world.json("restore")[0]["trashed_at"] > started
