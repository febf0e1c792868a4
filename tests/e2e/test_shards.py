import pytest

from harness import files_in

pytestmark = pytest.mark.conformance

SHARD = """
def shard(step, text="", **options):
    folder = f"host-{exp.rank}"
    os.makedirs(f"{folder}/ckpt", exist_ok=True)
    open(f"{folder}/ckpt/part-{exp.rank}", "w").write(f"{step}{text}")
    open(f"{folder}/ckpt/config", "w").write(options.pop("config", "same"))
    os.chdir(folder)
    assert exp.checkpoint("ckpt", step, sharded=True, **options)
    os.chdir("..")
    return exp.flush()
"""


def start(world, rank, size=2, options="", **settings):
    trainer = world.trainer(f'key="a", rank={rank}, world_size={size}, {options}', **settings)
    trainer.do(SHARD)
    return trainer


def test_a_checkpoint_shows_once_every_shard_is_in(world, server):
    ranks = [start(world, rank, 3) for rank in range(3)]
    ranks[2].do('shard(5, metrics={"loss": 2, "extra": 7})')
    ranks[0].do('shard(5, metrics={"loss": 1})')
    assert world.steps("a") == []
    assert "incomplete: 2 in" in world.track("show", "a").stdout
    assert ranks[1].ask("exp.last_checkpoint()") is None
    ranks[1].do('shard(5, metrics={"loss": 3})')
    (whole,) = world.show("a")["checkpoints"]
    assert (whole["shard_count"], whole["metrics"]) == (3, {"loss": 1, "extra": 7})

    assert start(world, 3, size=4).ask('exp.restore("back").id') == whole["id"]
    parts = {f"ckpt/part-{rank}": b"5" for rank in range(3)}
    assert files_in(world.work / "back") == parts | {"ckpt/config": b"same"}


def test_different_bytes_at_one_path_are_an_error_that_names_it(world, server):
    ranks = [start(world, rank) for rank in range(2)]
    assert ranks[0].ask("shard(1)")
    assert not ranks[1].ask('shard(1, config="other")')
    assert 'ranks 0 and 1 saved different content as "ckpt/config"' in ranks[1].stderr
    assert "ckpt/config" in world.show("a")["notices"][0]["text"]
    # Once a checkpoint has been lost, flush stays False.
    assert [rank.ask("shard(2)") for rank in ranks] == [True, False]
    assert world.steps("a") == [2]
    world.track("rm", "a@1")
    assert world.show("a")["incomplete_checkpoints"] == []


@pytest.mark.parametrize("late", [False, True])
def test_shards_join_only_within_one_attempt(world, server, late):
    old = [start(world, 0, options="keep_last=5"), start(world, 1, TRACKD_OFFLINE=int(late))]
    old[1].do('shard(9, " old")')
    for rank in old:
        rank.exit()
    new = [start(world, rank) for rank in range(2)]
    new[0].do('shard(9, " new")')
    world.track("sync")
    assert world.steps("a") == []
    new[1].do('shard(9, " new")')
    world.track("checkout", "a", "-o", "back")
    assert set(files_in(world.work / "back").values()) == {b"9 new", b"same"}
    assert [item["name"] for item in world.json("restore")] == ["a@9"]


def test_a_new_ranks_early_shard_takes_no_alias_and_is_not_given_up(world, server):
    start(world, 0, size=1, options="keep_last=1").exit()
    ranks = [start(world, rank) for rank in range(2)]
    for rank in ranks:
        rank.do('shard(1, aliases="good")')
    ranks[1].do('shard(2, aliases="good")')
    assert (world.connect().checkpoint("a@good").step, world.json("restore")) == (1, [])
    ranks[0].do("shard(2)")
    assert (world.connect().checkpoint("a@good").step, world.steps("a")) == (2, [2])


def test_ranks_that_never_overlap_still_join(world, server):
    for rank in (1, 0):
        trainer = start(world, rank, TRACKD_OFFLINE=1)
        trainer.do("shard(1); shard(1, ' again')")
        trainer.exit()
    world.track("sync")
    assert world.steps("a") == [1, 1]
    world.track("checkout", "a", "-o", "back")
    assert set(files_in(world.work / "back").values()) == {b"1 again", b"same"}


def test_a_shard_needs_the_world_size(world, server):
    said = world.python('assert not trackd.init(key="a", rank=1).checkpoint(sharded=True)').stderr
    assert "give init the world_size" in said
