"""A server that is short of disk or descriptors, or has many or rude clients."""

import fcntl
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import BIN, eventually, files_in, wait_until
from harness.api import NO_PROXY, call, methods, open_writer, request_class
from harness.disks import small_disk
from harness.world import Server


def append(server, writer, step):
    points = {"steps": [step], "wall_times": [1], "values": [step]}
    series = [{"tag": "x", "points": points, "positions": [step + 1]}]
    return call(
        server.address, "AppendPoints", writer_id=writer, begin=step, end=step + 1, series=series
    )[0]


def test_a_full_disk_refuses_writes_serves_reads_and_recovers(world):
    disk = small_disk(world, "64m")
    server = Server(world, disk.mount_point, prefix=disk.prefix)
    world.environment["TRACKD_SERVER"] = server.address
    weights = os.urandom(4 << 20)
    (world.work / "m").write_bytes(weights)
    trainer = world.trainer('"a"')
    assert trainer.do("exp.log({'x': 0}); result = exp.flush()")

    with disk.full():
        trainer.do("for step in range(1, 200_000): exp.log({'x': step})")
        trainer.do("exp.checkpoint('m')")
        wait_until(
            lambda: (
                not trainer.ask("exp.flush(timeout=0.3)")
                and ("space" in trainer.stderr or "full" in trainer.stderr)
            )
        )
        assert world.curve("a", "x")[0] == (0, 0)
        assert world.status("a") == "running"

    assert trainer.exit() == 0
    assert world.curve("a", "x", "--all") == [(step, step) for step in range(200_000)]
    assert world.connect().experiment("a").checkpoint().open().read() == weights
    board = world.board(disk.outside / "export", "rust")
    eventually(lambda: (board.curve("p/a", "x") or [None])[-1], (199_999, 199_999))


@pytest.mark.sanitized
def test_two_hundred_clients_write_during_queries_and_gc(world, server):
    def write(number):
        writer = open_writer(server.address, f"e{number}")
        return {append(server, writer, step) for step in range(5)}

    methods()  # Or each thread would run protoc.
    with ThreadPoolExecutor(200) as pool:
        writing = [pool.submit(write, number) for number in range(200)]
        while not all(future.done() for future in writing):
            world.track("ls", "--sort", "x")
            world.track("gc")
    assert {code for future in writing for code in future.result()} == {"OK"}
    assert [e.metrics for e in world.connect().experiments()] == [{"x": 4}] * 200


def test_many_more_experiments_than_descriptors(world):
    server = world.serve(prefix=("prlimit", "--nofile=128"))
    world.fill(experiments=600, params=2, metrics=2, points=3)
    eventually(lambda: len(list(server.export.glob("*/*/*tfevents*"))) >= 600, True)
    assert len(world.json("ls", "--limit", 1000)) == 600
    server.stop()
    assert "Too many open files" not in server.log.read_text()


def test_a_filtered_view_of_often_restarted_experiments_loads_with_few_descriptors(world):
    few = ("prlimit", "--nofile=128")
    server = world.serve(prefix=few)
    world.fill(experiments=140, params=1, metrics=1, points=3, attempts=20)
    world.run([*few, BIN / "track", "mirror", "view", "-f", "name ~ run-1?", "--once"])
    assert len(list((world.work / "view").rglob("*tfevents*"))) == 10
    board = world.board(world.work / "view", "rust")
    eventually(lambda: [len(board.curve(f"p/run-1{n}", "m0") or []) for n in range(10)], [3] * 10)
    server.stop()
    assert len(list(server.export.glob("p/*/*tfevents*"))) == 140


def test_a_flood_is_pushed_back_and_a_job_beside_it_loses_nothing(world):
    server = world.serve("--log-level", "debug")
    weights = os.urandom(20 << 20)
    (world.work / "m").write_bytes(weights)
    piece = os.urandom(1 << 20)
    chunk = {"digest": hashlib.sha256(piece).digest(), "encoded": b"\0" + piece}
    request = request_class("PutChunks")(project="p", chunks=[chunk] * 15).SerializeToString()
    trainer = world.trainer('"a"')
    # An agent's first requests are so small that they wait in no queue.
    (world.work / "first").write_bytes(os.urandom(20 << 20))
    assert trainer.ask("exp.checkpoint('first', 0) and exp.flush()")
    # Stands in for a slow disk: no write is committed while this is held.
    with (
        (server.data / "metadata.db-turn").open() as turn,
        grpc.insecure_channel(server.address, NO_PROXY) as channel,
    ):
        fcntl.flock(turn, fcntl.LOCK_EX)
        send = channel.unary_unary("/trackd.v1.Trackd/PutChunks")
        flood = [send.future(request) for _ in range(18)]
        (refused,) = wait_until(lambda: [sent for sent in flood if sent.done()])
        assert refused.code().name == "RESOURCE_EXHAUSTED"
        assert "grpc-retry-pushback-ms" in dict(refused.trailing_metadata())
        trainer.do("exp.log({'x': 1}); exp.checkpoint('m', 1)")
        wait_until(lambda: server.log.read_text().count("is busy") > 1)
        assert world.status("a") == "running"
        fcntl.flock(turn, fcntl.LOCK_UN)
        assert [sent.code().name for sent in flood].count("OK") == 17
    assert (trainer.exit(), trainer.stderr) == (0, "")
    assert world.connect().experiment("a").checkpoint().open().read() == weights


def test_readers_that_never_read_hold_up_nobody(world, server):
    world.python("e = trackd.init('long')\nfor step in range(1_500_000): e.log({'x': step / 7})")
    request = request_class("ReadScalars")(experiment_id=world.show("long")["id"], tag="x")
    small_window = [("grpc.http2.bdp_probe", 0), *NO_PROXY]
    with grpc.insecure_channel(server.address, small_window) as channel:
        send = channel.unary_stream("/trackd.v1.Trackd/ReadScalars")
        stalled = [send(request.SerializeToString()) for _ in range(24)]
        for stream in stalled:
            next(stream)
        assert world.python("trackd.init('a').log({'x': 1})").stderr == ""
        world.track("rm", "a")
        world.track("gc")
        assert all(stream.is_active() for stream in stalled)


@pytest.mark.parametrize("name", ["../../canary", "{canary}", "a/../../../canary", "canary\0"])
def test_no_name_leads_out_of_its_folder(world, server, name):
    canary = server.data.parent / "canary"
    canary.mkdir()
    (canary / "bird").write_text("alive")
    name = name.format(canary=canary)
    writer = open_writer(server.address, "a")
    for path in (name, f"{name}/bird"):
        code, _ = call(
            server.address, "AppendLogFile", writer_id=writer, name={"path": path.encode()}
        )
        assert code == "INVALID_ARGUMENT"
    world.python(
        f"""
        exp = trackd.init({name!r}, project={name!r})
        exp.log({{{name!r}: 1}})
        exp.log({{"x": 1}}, mode={name!r})
        """,
        code=1 if "\0" in name else 0,
    )
    server.stop()
    assert files_in(canary) == {"bird": b"alive"}
    assert all(server.export in path.parents for path in world.folder.rglob("*tfevents*"))
