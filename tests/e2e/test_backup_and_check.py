import contextlib
import os
import shutil
import sqlite3

import pytest

from harness import BIN, eventually, files_in, noise, wait_until


def save(world, name, content):
    (world.work / "m").write_bytes(content)
    # Without system metrics, whose event file the server would put into a pack at some later time.
    init = f"trackd.init({name!r}, system_metrics=False)"
    world.python(f"exp = {init}; exp.log({{'x': 1}}); exp.checkpoint('m')")


def packs(data):
    return sorted(data.glob("packs/*/*"), key=lambda pack: pack.stat().st_size)


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def checked_out(world, name):
    return world.connect().experiment(name).checkpoint().open().read()


def test_a_backup_of_a_busy_server_restores_and_the_job_goes_on(world, server, boards):
    weights, backup = os.urandom(1 << 20), world.folder / "backup"
    save(world, "old", weights)
    trainer = world.trainer("'busy'")
    trainer.send("""
        while not os.path.exists("stop"):
            for _ in range(200):
                exp.log({"x": 1})
            open("busy", "wb").write(os.urandom(50_000))
            exp.checkpoint("busy")
            exp.flush()
    """)
    wait_until(lambda: len(world.steps("busy")) > 2)
    for _ in range(3):
        server.manage("backup", backup)
        assert "nothing is damaged" in world.run([BIN / "trackd", "check", "--data", backup]).stdout
    (world.work / "stop").touch()
    trainer.process.stdout.readline()
    trainer.do("exp.log({'x': 2}); exp.flush()")

    server.kill()
    shutil.rmtree(server.data)
    shutil.copytree(backup, server.data)
    server.start()
    assert checked_out(world, "old") == weights
    steps = [step for step, _ in world.curve("busy", "x")]
    assert steps == list(range(len(steps)))
    assert world.steps("busy")[:3] == [199, 399, 599]
    assert trainer.ask("exp.log({'x': 3}) or exp.finish() or True")
    assert (world.status("busy"), world.curve("busy", "x")[-1][1]) == ("finished", 3)
    eventually(lambda: boards[0].curve("p/old", "x"), [(0, 1)])


def test_a_backup_copies_only_new_packs_and_drops_deleted_ones(world, server):
    backup = world.folder / "backup"
    save(world, "a", os.urandom(1 << 20))
    server.manage("backup", backup)
    first = {pack: pack.stat().st_ino for pack in packs(backup)}
    save(world, "b", os.urandom(1 << 20))
    added = len(packs(server.data)) - len(first)
    assert f"and {added} new pack(s)" in server.manage("backup", backup).stdout
    assert first == {pack: pack.stat().st_ino for pack in first}

    world.track("rm", "a")
    world.track("gc")
    server.manage("backup", backup)
    assert files_in(backup / "packs") == files_in(server.data / "packs")
    assert len(packs(backup)) == added


def test_a_backup_overwrites_nothing_else(world, server):
    assert "new or empty folder" in server.manage("backup", server.data, code=1).stderr
    other, backup = world.serve(), world.folder / "backup"
    other.manage("backup", backup)
    assert "another store" in server.manage("backup", backup, code=1).stderr
    world.run(
        [BIN / "trackd", "--data", backup, "--listen", "127.0.0.1:0", "--exit-when-idle", "0.01"]
    )
    assert "has been started on it" in other.manage("backup", backup, code=1).stderr
    assert "holds no store" in world.run([BIN / "trackd", "check", "--data", "typo"], 1).stderr
    assert not (world.work / "typo").exists()


@pytest.mark.parametrize("damage", [flip, os.unlink])
@pytest.mark.parametrize("found_by", ["check", "checkout"])
def test_a_damaged_chunk_is_named_and_healed_when_it_is_sent_again(world, server, damage, found_by):
    weights = noise(1, 1 << 20)
    save(world, "hit", weights)
    save(world, "hit too", weights)
    save(world, "spared", b"small")
    damage(packs(server.data)[-1])

    if found_by == "check":
        said = server.manage("check", code=1).stdout
        assert ['"hit"' in said, '"hit too"' in said, "spared" in said] == [True, True, False]
        assert "(step 0)" in said
    else:
        assert "trackd check" in world.track("checkout", "hit", "-o", "out", code=1).stderr
        if damage is os.unlink:  # Only its list of files was asked for.
            server.manage("check", code=1)
    save(world, "again", weights)
    assert checked_out(world, "hit") == weights
    world.track("gc")
    assert "nothing is damaged" in server.manage("check").stdout


def test_a_log_file_is_healed_from_a_backup(world, server):
    text, backup = noise(1, 2 << 20), world.folder / "backup"
    (world.work / "big.bin").write_bytes(text)
    world.python("trackd.init('a').log_file('big.bin')")
    server.manage("backup", backup)
    flip(packs(server.data)[-1])
    assert 'the log file "big.bin"' in server.manage("check", code=1).stdout
    assert "trackd check" in server.manage("backup", world.folder / "second", code=1).stderr

    assert "healed 1 chunk" in server.manage("check", "--heal-from", backup).stdout
    assert world.connect().experiment("a").open("big.bin").read() == text


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        ("UPDATE blocks SET data = substr(data, 1, 3) || x'55' || substr(data, 5)", "its points"),
        ("DELETE FROM blocks", 'the series "x": it has 0 of 1 points'),
        ("DELETE FROM chunks", "checkpoint"),
    ],
)
def test_damage_in_the_database_names_its_experiment(world, server, statement, finding):
    save(world, "hit", b"weights")
    server.stop()
    with contextlib.closing(sqlite3.connect(server.data / "metadata.db")) as database, database:
        database.execute(statement)
    said = server.manage("check", code=1).stdout
    assert finding in said.partition('experiment "hit"')[2]


def test_a_torn_database_file_is_found_and_not_backed_up(world, server):
    backup = world.folder / "backup"
    save(world, "a", b"weights")
    server.manage("backup", backup)
    before = (backup / "metadata.db").read_bytes()
    server.stop()
    with contextlib.closing(sqlite3.connect(server.data / "metadata.db")) as database:
        (page,) = database.execute(
            "SELECT rootpage FROM sqlite_master WHERE name = 'series'"
        ).fetchone()
    with open(server.data / "metadata.db", "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    assert "database" in server.manage("check", code=1).stdout
    server.manage("backup", backup, code=1)
    assert (backup / "metadata.db").read_bytes() == before


def test_a_backup_keeps_the_last_sound_copy_until_the_store_is_healed(world, server):
    kept, backup = noise(1, 1 << 20), world.folder / "backup"
    save(world, "a", kept + noise(2, 4 << 20))
    save(world, "b", kept)
    server.manage("backup", backup)
    world.track("rm", "a")
    world.track("gc")
    flip(packs(server.data)[-1])
    for _ in range(2):
        assert "--heal-from" in server.manage("backup", backup, code=1).stderr
    server.manage("check", "--heal-from", backup)
    assert checked_out(world, "b") == kept
    server.manage("backup", backup)
    assert "nothing is damaged" in world.run([BIN / "trackd", "check", "--data", backup]).stdout


def test_a_short_pack_is_backed_up_as_far_as_it_goes_and_reported_each_time(world, server):
    backup = world.folder / "backup"
    save(world, "a", os.urandom(2 << 20))
    pack = packs(server.data)[-1]
    os.truncate(pack, pack.stat().st_size * 3 // 4)
    for _ in range(2):
        assert pack.name in server.manage("backup", backup, code=1).stderr
    assert packs(backup)[-1].read_bytes()[1000:2000] == pack.read_bytes()[1000:2000]


def test_an_emptied_database_is_not_taken_for_a_new_store(world, server):
    save(world, "a", b"weights")
    server.stop()
    (server.data / "metadata.db").write_bytes(b"")
    assert "restore a backup" in server.manage("check", code=1).stderr
    assert "restore a backup" in server.manage("--listen", "127.0.0.1:0", code=1).stderr


def test_a_damaged_shard_does_not_hold_up_later_checkpoints(world, server):
    ranks = [world.trainer('key="a"', RANK=rank, WORLD_SIZE=2) for rank in range(2)]
    for rank in range(2):
        (world.work / f"m{rank}").write_bytes(noise(rank, 1 << 20))
    assert ranks[0].do("exp.checkpoint('m0', step=1, sharded=True); result = exp.flush()")
    flip(packs(server.data)[-1])
    server.manage("check", code=1)
    ranks[1].do("exp.checkpoint('m1', step=1, sharded=True); exp.checkpoint('m1', step=2)")
    assert ranks[1].exit() == 0
    assert "a shard of step 1 is damaged" in ranks[1].stderr
    assert world.steps("a") == [2]
