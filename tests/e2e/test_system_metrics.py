import subprocess
import sys

import pytest

from harness import BIN, ROOT, eventually, network, wait_until


@pytest.fixture(autouse=True)
def _every_second(world):
    world.environment["TRACKD_SYSTEM_INTERVAL"] = "1"


def system(world, name="a"):
    return {series["tag"]: series for series in world.show(name)["system_series"]}


def count_samples(world):
    return system(world).get("cpu/cores", {}).get("count", 0)


def test_they_measure_the_job_and_stay_out_of_the_way(world, server, boards):
    trainer = world.trainer("'a', params={'lr': 1}")
    silent = world.trainer("'b', system_metrics=False")
    trainer.do("""
        import subprocess
        exp.log({"loss": 1}, step=0)
        busy = subprocess.Popen(["sh", "-c", "while kill -0 $PPID; do :; done"])
        held = b"x" * (300 << 20)
        with open("written", "wb") as file:
            file.write(held[: 20 << 20])
    """)
    before = count_samples(world)
    wait_until(lambda: count_samples(world) >= before + 3)
    trainer.do("busy.kill(); exp.finish()")
    silent.do("exp.finish()")

    measured = system(world)
    assert 0.29 < measured["memory/gib"]["max"] < 0.5
    assert 0 < measured["memory/children_gib"]["max"] < 0.1
    assert measured["cpu/cores"]["max"] > 0
    assert 0 < measured["cpu/machine_percent"]["max"] < 110
    assert measured["disk/free_gib"]["last"] > 0
    assert {"disk/written_mib_per_s", "network/received_mib_per_s"} <= set(measured)
    assert system(world, "b") == {}

    stored = world.connect().experiment("a")
    assert (stored.metrics, stored.step) == ({"loss": 1}, 0)
    assert 1 <= stored.scalars("memory/gib", "_system").steps[0] <= stored.duration
    assert "memory/gib" in world.track("show", "a", "--all").stdout
    assert "a (_system)" in world.track("plot", "memory/gib", "a", "--mode", "_system").stdout
    for board in boards:
        eventually(
            lambda b=board: (b.hparams() or {}).get("p/a", {}).get("status"), ["STATUS_SUCCESS"]
        )
        assert board.hparams()["p/a"]["metrics"] == {"loss": 1}
        assert {tag for _, tag in board.tags("scalars")} == {"loss"}

    world.track("mirror", "with", "a", "--system", "--once")
    board = world.board(world.work / "with", "rust")
    assert len(wait_until(lambda: board.curve("p/a/_system", "memory/gib"))) >= 3


def test_a_restart_continues_them(world, server):
    for attempt in (1, 2):
        trainer = world.trainer("key='a'")
        before = system(world).get("memory/gib", {"count": 0})["count"]
        wait_until(lambda n=before: system(world).get("memory/gib", {}).get("count", 0) > n)
        trainer.do("exp.finish()")
        kept = world.curve("a", "memory/gib", "--mode", "_system")
        assert len(kept) >= attempt
    assert kept == world.curve("a", "memory/gib", "--mode", "_system", "--all")


def gpu_readings(world, name):
    measured = wait_until(lambda: system(world, name))
    return {tag: series["last"] for tag, series in measured.items() if tag.startswith("gpu")}


def test_gpus_through_stand_ins_for_the_driver(world, server):
    # What each GPU of the stand-in gives, in the order of the bus.
    whole = {"memory_gib": 3, "celsius": 61}
    a, b, c = (whole | {"percent": percent} for percent in (10, 20, 30))
    a, c = a | {"watts": 250}, c | {"watts": 250}
    mig = {"memory_gib": 1, "celsius": 61, "watts": 250}
    # CUDA_VISIBLE_DEVICES, the GPUs that CUDA reports if it answers, and those to measure.
    cases = [
        (None, "cab", [c, a, b]),
        ("0", "c", [c]),
        ("0", "d", [mig]),
        (None, None, [a, b, c]),
        ("2, 1", None, [c, b]),
        ("GPU-cc,0", None, [c, a]),
        ("MIG-dddddddd-dddd-dddd-dddd-dddddddddddd", None, [mig]),
        ("1,7,0", None, [b]),
        ("0,-1,1", None, [a]),
        ("GPU-", None, []),
        ("1,1", None, []),
        ("", "a", []),
    ]
    world.environment["LD_LIBRARY_PATH"] = ROOT / "build" / "tests"
    trainer = world.trainer()
    for number, (visible, reported, _) in enumerate(cases):
        trainer.do(f"""
            for name, value in (("CUDA_VISIBLE_DEVICES", {visible!r}), ("CUDA_FAKE", {reported!r})):
                os.environ.pop(name, None) if value is None else os.environ.update({{name: value}})
            exp{number} = trackd.init("case-{number}")
        """)
    for number, (visible, _, gpus) in enumerate(cases):
        expected = {f"gpu{n}/{tag}": v for n, gpu in enumerate(gpus) for tag, v in gpu.items()}
        assert gpu_readings(world, f"case-{number}") == expected, visible


def test_bytes_that_cross_a_bridge_count_once(world):
    with network.hosts(2) as hosts:
        if hosts is None:
            pytest.skip("network namespaces cannot be made here")
        # Unlike loopback, a socket file is reached from any network namespace.
        world.environment["TRACKD_SERVER"] = address = f"unix:{world.folder}/socket"
        command = [BIN / "trackd", "--data", "data", "--listen", address]
        assert "listening" in world.spawn(command, stdout=subprocess.PIPE).stdout.readline()
        trainer = world.trainer('"a"', prefix=hosts[0])
        trainer.do(f"""
            import socket
            listener = socket.create_server(("{network.SERVER_IP}", 9000))
        """)
        wait_until(lambda: count_samples(world))
        trainer.send("""
            with listener.accept()[0] as peer:
                while peer.recv(1 << 20):
                    pass
        """)
        sending = f"import socket; socket.create_connection(('{network.SERVER_IP}', 9000))"
        world.run([*hosts[1], sys.executable, "-c", f"{sending}.sendall(bytes(40 << 20))"])
        before = count_samples(world)
        wait_until(lambda: count_samples(world) >= before + 2)
    rates = world.connect().experiment("a").scalars("network/received_mib_per_s", "_system")
    times = list(rates.wall_times)
    spans = zip(rates.values[1:], times, times[1:], strict=False)
    assert 36 < sum(rate * (end - start) for rate, start, end in spans) < 50
