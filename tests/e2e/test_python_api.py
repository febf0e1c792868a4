import math

import pytest

from harness import eventually, wait_until


def test_values_come_back_exactly(world, server):
    done = world.python("""
        import decimal, numpy
        exp = trackd.init("a")
        for value in [0.1, 7, True, numpy.float32(0.5), numpy.int64(-3), numpy.array([[2.5]]),
                      decimal.Decimal("1.5"), numpy.nan, numpy.inf, -numpy.inf, 1e300, -0.0]:
            exp.log({"x": value})
        exp.log({"tëst/ü 😀": {"b": 1}}, step=numpy.int64(2**63 - 1), mode="a/b")
    """)
    assert done.stderr == ""
    steps, values = zip(*world.curve("a", "x"), strict=True)
    assert steps == tuple(range(12))
    assert values == (0.1, 7, 1, 0.5, -3, 2.5, 1.5, "NaN", "Infinity", "-Infinity", 1e300, 0)
    assert math.copysign(1, values[-1]) == -1
    assert world.curve("a", "tëst/ü 😀/b", "--mode", "a/b") == [(2**63 - 1, 1)]


@pytest.mark.heavy
def test_tensors_are_values(world, server, torch_bin):
    trainer = world.trainer('"a"', python=torch_bin / "python")
    trainer.do("""
        import torch
        values = {"x": torch.ones(1, requires_grad=True) * 2, "y": torch.tensor(3).bfloat16()}
        exp.log(values, step=torch.tensor(5))
    """)
    assert (trainer.exit(), trainer.stderr) == (0, "")
    assert (world.curve("a", "x"), world.curve("a", "y")) == ([(5, 2)], [(5, 3)])


def test_asking_a_tensor_for_its_item_may_do_anything(world, server):
    world.python("""
        class Tensor:
            def __init__(self, item):
                self.item = item

        def interrupted():
            raise KeyboardInterrupt

        exp = trackd.init("a")
        values = {"".join("first"): Tensor(lambda: values.clear() or 1), "".join("second"): 2.5}
        exp.log(values)
        try:
            exp.log({"x": Tensor(interrupted)})
        except KeyboardInterrupt:
            sys.exit(0)
        sys.exit(1)
    """)
    assert world.connect().experiment("a").metrics == {"first": 1, "second": 2.5}


def test_a_job_waits_for_no_import_that_it_does_not_need(world, server):
    world.python("""
        trackd.init("a", params={"a": [1.5, "é\\n"]}).log({"x": 1})
        assert not {"json", "re", "typing", "trackd._reading"} & set(sys.modules)
        assert all(hasattr(trackd, name) and name in dir(trackd) for name in trackd.__all__)
    """)
    assert world.show("a")["params"] == {"a": [1.5, "é\n"]}


def test_bad_input_warns_once_and_costs_nothing_else(world, server):
    done = world.python(r"""
        import numpy, warnings
        warnings.simplefilter("error")
        exp = trackd.init("a")
        for step in range(3):
            exp.log({"text": "1", "many": numpy.ones(2), "": 1, "t" * 2000: 1, "x": step}, step)
            exp.log([1], step=step)
            exp.log({"x": 9}, step=1.5)
            exp.log({"x": 9}, step=2**70)
            exp.log({"x": 9}, step=step, mode="../up")
        assert exp.checkpoint("missing") is False
        assert exp.checkpoint(5) is False
        assert not (exp.flush() or exp.finish() or exp.finish())  # A checkpoint was lost.
        exp.log({"x": 9})
    """)
    assert world.curve("a", "x") == [(0, 0), (1, 1), (2, 2)]
    for cause in ("'text'", "'many'", "is empty", "has 2000 bytes", "must be a dict", "this float",
                  "this int", '"../up"', "missing: No such file", "has ended"):  # fmt: skip
        assert done.stderr.count(cause) == 1, cause


def test_params_of_any_kind_are_kept_or_refused_by_name(world, server):
    done = world.python("""
        import argparse, dataclasses, numpy, pathlib
        Optimizer = dataclasses.make_dataclass("Optimizer", ["name", "betas"])
        circle = []
        circle.append(circle)
        trackd.init("a", params=argparse.Namespace(
            lr=numpy.float32(0.5), seed=2**80, off=None, clip=float("inf"), out=pathlib.Path("/x"),
            optimizer=Optimizer("adam", (0.9, 0.99)), huge="x" * 10**6, circle=circle))
    """)
    optimizer = {"name": "adam", "betas": [0.9, 0.99]}
    kept = {"lr": 0.5, "seed": 2**80, "off": None, "clip": "Infinity", "out": "/x"}
    assert world.show("a")["params"] == kept | {"optimizer": optimizer}
    assert '"huge"' in done.stderr
    assert "'circle'" in done.stderr


@pytest.mark.parametrize(
    ("init", "settings", "message"),
    [
        ("", {"TRACKD_SERVER": "http://127.0.0.1:1"}, "TRACKD_SERVER is"),
        ("", {"TRACKD_SERVER": "127.0.0.1:99999"}, "write HOST:PORT"),
        ("", {"TRACKD_SPOOL": "/dev/null/spool"}, "set TRACKD_SPOOL"),
        ("", {"TRACKD_SERVER": None, "XDG_DATA_HOME": "/dev/null"}, "XDG_DATA_HOME"),
        ("", {"TRACKD_OFFLINE": "maybe"}, "set it to 1 or 0"),
        ("", {"TRACKD_EXIT_TIMEOUT": "soon"}, "number of seconds"),
        ("", {"RANK": "x", "WORLD_SIZE": "2"}, 'RANK is "x"'),
        ("rank=-1", {}, "the rank is -1"),
        ("rank='0'", {}, "give a whole number"),
        ("rank=2, world_size=2", {}, "give 0 to 1"),
        ("name='n' * 300", {}, "shorten it"),
        ("key='a\\0b'", {}, "NUL"),
        ("params=[1]", {}, "params must be a dict"),
        ("path='missing'", {}, "is not a folder"),
        ("logs_path='s3://bucket/logs'", {}, "not a folder on this machine"),
    ],
)
def test_a_wrong_setting_fails_at_init(world, server, init, settings, message):
    last_line = world.python(f"trackd.init({init})", code=1, **settings).stderr.splitlines()[-1]
    assert "SetupError" in last_line
    assert message in last_line
    assert world.json("ls") == []
    assert not list(world.spool.glob("*"))


def test_a_name_is_a_label_and_a_key_an_identity(world, server):
    world.python("""
        for _ in range(2):
            trackd.init("same").finish()
            trackd.init(key="one").finish()
        assert trackd.init("later", key="one").id == trackd.init(key="one").id
        trackd.init(key="one", project="other")
    """)
    listed = world.json("ls", TRACKD_PROJECT=None)
    folders = sorted(e["export_folder"] for e in listed)
    assert folders == ["other/one", "p/one", "p/same", "p/same-2"]


def test_the_project_defaults_to_the_repository(world, server):
    (world.work / "repo/.git").mkdir(parents=True)
    (world.work / "repo/src").mkdir()
    world.python('trackd.init("a"); os.chdir("repo/src"); trackd.init("b")', TRACKD_PROJECT=None)
    listed = world.json("ls", TRACKD_PROJECT=None)
    assert {e["name"]: e["project"] for e in listed} == {"a": "work", "b": "repo"}


def test_the_process_gets_no_thread_handler_child_or_grpc(world, server):
    world.python("""
        def state():
            lines = open("/proc/self/status").read().splitlines()
            fields = ("SigCgt", "SigIgn", "SigBlk", "Threads")
            return [line for line in lines if line.startswith(fields)]
        before = state()
        exp = trackd.init("a")
        exp.log({"x": 1})
        assert exp.flush()
        assert state() == before
        loaded = open("/proc/self/maps").read()
        assert "libgrpc" not in loaded and "libprotobuf" not in loaded
        try:
            sys.exit(f"a child is left: {os.wait()}")
        except ChildProcessError:
            pass
    """)


@pytest.mark.sanitized
def test_threads_and_forked_children_log_at_once(world, server):
    done = world.python("""
        import threading, warnings
        warnings.simplefilter("ignore")
        exp = trackd.init("a")
        def work(tag):
            for step in range(5000):
                exp.log({tag: step}, step=step)
        threads = [threading.Thread(target=work, args=(f"t{i}",)) for i in range(3)]
        for thread in threads:
            thread.start()
        for number in range(40):
            if os.fork() == 0:
                if number % 2:
                    exp.log({"child": number}, step=number)
                (sys.exit if number % 4 == 1 else os._exit)(0)
            assert os.wait()[1] == 0
        for thread in threads:
            thread.join()
        exp.log({"parent": 1})
    """)
    assert done.stderr == ""
    assert world.curve("a", "child") == [(n, n) for n in range(1, 40, 2)]
    for tag in ("t0", "t1", "t2"):
        assert world.curve("a", tag, "--all") == [(step, step) for step in range(5000)]
    shown = world.show("a")
    assert (shown["status"], len(shown["writers"])) == ("finished", 21)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_multiprocessing_worker_ends_its_own_experiment(world, server, method):
    (world.work / "job.py").write_text(f"""
import multiprocessing, trackd
def work(name):
    trackd.init(name)
    assert name == "good"
if __name__ == "__main__":
    for name in ("good", "bad"):
        worker = multiprocessing.get_context("{method}").Process(target=work, args=(name,))
        worker.start()
        worker.join()
""")
    world.run(["python", "job.py"])
    assert (world.status("good"), world.status("bad")) == ("finished", "failed")


def test_a_broken_spool_only_warns(world, server):
    trainer = world.trainer('"a"')
    trainer.do("""
        import resource
        soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, hard))
        for step in range(10_000):
            exp.log({"x": step})
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
    """)
    wait_until(lambda: trainer.do("exp.log({'y': 1})") or world.curve("a", "y"))
    assert trainer.ask("exp.flush()") is False
    assert trainer.exit() == 0
    assert trainer.stderr.count("values are lost while this lasts") == 1
    assert "values were lost" in trainer.stderr
    eventually(lambda: world.status("a"), "finished")


def test_ctrl_c_interrupts_a_flush(world, server):
    server.stop()
    world.python(
        """
        import signal
        exp = trackd.init("a")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            exp.flush()
        except KeyboardInterrupt:
            os._exit(7)
        """,
        code=7,
        TRACKD_EXIT_TIMEOUT=1000,
    )


def test_a_daemon_thread_in_a_flush_does_not_abort_the_exit(world, server):
    server.stop()
    script = """
        import threading, time
        exp = trackd.init("a")
        threading.Thread(target=lambda: [exp.flush(0.01) for _ in range(999)], daemon=True).start()
        time.sleep(0.05)
    """
    world.python(script, TRACKD_EXIT_TIMEOUT=0.5)


def test_with_standard_error_closed_no_print_lands_in_the_journal(world, server):
    script = """
        import contextlib
        for stream in (0, 1, 2):
            os.close(stream)
        trackd.init("a").log({"x": 1})
        for stream in (0, 1, 2):
            with contextlib.suppress(OSError):
                os.write(stream, b"a library's warning" * 9)
    """
    world.python(script, TRACKD_OFFLINE=1)
    world.track("sync")
    assert world.curve("a", "x") == [(0, 1)]
