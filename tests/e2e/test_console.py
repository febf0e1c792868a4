"""What a Python program prints is stored, and it notices nothing of that."""

import os
import sys
import textwrap

import pytest
from jupyter_client.manager import KernelManager


def test_prints_logs_children_and_the_last_exception(world, server):
    done = world.python(
        """
        import logging
        logging.basicConfig(format="%(message)s")
        print("before")
        exp = trackd.init("a")
        print("plain é", flush=True)
        logging.warning("logged")
        if os.fork() == 0:
            print("child", flush=True)
            os._exit(0)
        os.wait()
        raise ValueError("the end")
        """,
        code=1,
    )
    assert done.stdout == "before\nplain é\nchild\n"
    stored = world.track("logs", "a").stdout
    assert stored.startswith("plain é\nlogged\nchild\nTraceback")
    assert stored.endswith("ValueError: the end\n")


def test_it_ends_with_the_experiment(world, server):
    world.python("""
        write = sys.stdout.write
        for name in "ab":
            try:
                with trackd.init(name):
                    print(name)
                    1 / (name == "a")
            except ZeroDivisionError:
                print("between")
        assert sys.stdout.write == write
    """)
    assert world.track("logs", "a").stdout == "a\n"
    second = world.track("logs", "b").stdout
    assert second.startswith("b\nTraceback")
    assert second.endswith("ZeroDivisionError: division by zero\n")


def logs(world, *names):
    return [world.track("logs", name).stdout.split() for name in names]


def test_threads_print_to_their_own_experiment_or_their_starters(world, server):
    world.python("""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        early = ThreadPoolExecutor(1)
        early.submit(int).result()
        together = threading.Barrier(2, timeout=60)

        def trial(name):
            with trackd.init(name):
                together.wait()
                print(name)
                with ThreadPoolExecutor(1) as helpers:
                    helpers.submit(print, "helper-" + name).result()
                if name == "b":
                    early.submit(print, "early").result()
                together.wait()
                if name == "b":
                    together.wait()
            if name == "a":
                print("after-a")
                together.wait()

        with trackd.init("sweep"), ThreadPoolExecutor(2) as pool:
            list(pool.map(trial, "ab"))
            print("done")
    """)
    assert logs(world, "a", "b", "sweep") == [
        ["a", "helper-a"],
        ["b", "helper-b"],
        ["early", "after-a", "done"],
    ]


def test_tasks_and_nested_and_overlapping_experiments(world, server):
    world.python("""
        import asyncio

        async def trial(name, began, other):
            with trackd.init(name):
                began.set()
                await other.wait()
                print(name)
                await asyncio.to_thread(print, "thread-" + name)
            print("nobody's")

        async def both():
            a, b = asyncio.Event(), asyncio.Event()
            await asyncio.gather(trial("a", a, b), trial("b", b, a))

        async def begin():
            return await asyncio.to_thread(trackd.init, "handed")

        asyncio.run(both())
        with asyncio.run(begin()):
            print("over")
        outer = trackd.init("outer")
        print(1)
        with trackd.init("inner"):
            print(2)
        print(3)
        with trackd.init("last"):
            outer.finish()
            print(4)
    """)
    assert logs(world, "a", "b", "handed") == [["a", "thread-a"], ["b", "thread-b"], ["over"]]
    assert logs(world, "outer", "inner", "last") == [["1", "3"], ["2"], ["4"]]


WRAPPERS = {
    "tee": "Tee(sys.stdout)",
    "text": "io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')",
    "detached": "io.TextIOWrapper(sys.stdout.detach())",
    "codec": "codecs.getwriter('utf-8')(sys.stdout.buffer)",
    "fdopen": "os.fdopen(sys.stdout.fileno(), 'w', 1)",
    "open": "open(sys.stdout.fileno(), 'w', closefd=False)",
    "tqdm": "tqdm.contrib.DummyTqdmFile(sys.stdout)",
    "stderr": "sys.stderr",
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_output_is_stored_once_through_a_wrapped_stream(world, server, wrapper):
    script = f"""
        import codecs, io, tqdm.contrib

        class Tee:
            def __init__(self, stream):
                self.stream, self.held = stream, []
            def write(self, text):
                self.held.append(text)
            def flush(self):
                self.stream.write("".join(self.held))
                self.held.clear()
                self.stream.flush()

        for when in os.environ["ORDER"].split():
            if when == "init":
                exp = trackd.init(os.environ["ORDER"])
            else:
                sys.stdout.flush()  # Or Python loses what the old stream holds.
                sys.stdout = {WRAPPERS[wrapper]}
            print("after-" + when, flush={wrapper == "tee"})
        print("end")
        sys.stdout.flush()
        exp.finish()
    """
    for order, stored in (
        ("init wrap", ["after-init", "after-wrap", "end"]),
        ("wrap init", ["after-init", "end"]),
    ):
        done = world.python(script, ORDER=order, PYTHONUNBUFFERED=None)
        assert sorted((done.stdout + done.stderr).split()) == ["after-init", "after-wrap", "end"]
        assert logs(world, order) == [stored]


def test_a_new_stream_holds_nothing_back_and_a_redirection_is_followed(world, server):
    world.python(
        """
        import contextlib, io
        with contextlib.redirect_stdout(io.StringIO()):
            trackd.init("a")
        print("back")
        with contextlib.redirect_stdout(io.StringIO()) as caught:
            print("caught")
        print(caught.getvalue())
        sys.stdout.buffer.write(b"bytes\\n")
        sys.stdout = io.TextIOWrapper(sys.stdout.buffer)
        print("buffered")
        for _ in range(200):
            len("")
        assert sys.getprofile() is None
        os.kill(os.getpid(), 9)
        """,
        code=-9,
    )
    stored = world.track("logs", "a", "--follow").stdout
    assert stored.split() == ["back", "caught", "bytes", "buffered"]


def test_a_killed_job_keeps_what_was_still_buffered(world, server):
    world.python("trackd.init('a'); print('last words'); os.kill(os.getpid(), 9)", code=-9)
    assert world.track("logs", "a", "--follow").stdout == "last words\n"


def test_switches_and_no_second_copy_inside_track_run(world, server):
    world.python("trackd.init('a', console=False); print('x')")
    world.python("trackd.init('b'); print('x')", TRACKD_CONSOLE=0)
    for name in "ab":
        assert "no console output" in world.track("logs", name, code=3).stderr
    program = [sys.executable, "-c", "import trackd; trackd.init(); print('once')"]
    world.track("run", "--name", "c", "--", *program)
    assert world.track("logs", "c").stdout == "once\n"


def test_ranks_with_one_log_folder_keep_their_own(world, server):
    for rank in (0, 1):
        world.python(f"trackd.init(key='a', rank={rank}, logs_path='tb'); print({rank})")
    assert world.track("logs", "a", "--all-ranks").stdout == "[0] 0\n[1] 1\n"


def test_progress_bar_and_debugger_on_a_terminal(world, server):
    script = """
        import sys, tqdm, trackd
        trackd.init("a")
        assert sys.stdout.isatty() and sys.stdout is sys.__stdout__
        for number in tqdm.trange(2000, mininterval=0, miniters=1):
            pass
        breakpoint()
        print("went on")
    """
    program = [sys.executable, "-c", textwrap.dedent(script)]
    shown = world.on_terminal(program=program, typed="p number * 2\ncontinue\n")
    assert shown.count("/2000") > 2000
    assert "3998" in shown
    assert shown.endswith("went on\n")

    stored = world.track("logs", "a").stdout
    assert "2000/2000" in stored
    assert stored.count("/2000") < 100
    assert stored.endswith("3998\nwent on\n")


def test_in_a_notebook(world, server):
    environment = world.environment | {"IPYTHONDIR": str(world.folder), "HOME": str(world.folder)}
    # With TCP, another test could take the ports between their choice and the kernel's start.
    manager = KernelManager(transport="ipc", ip=os.fspath(world.folder / "k"))
    manager.start_kernel(env=environment, cwd=os.fspath(world.work))
    kernel, shown = manager.client(), []
    try:
        kernel.start_channels()
        kernel.wait_for_ready(timeout=60)
        cells = [
            "import trackd; exp = trackd.init('a'); print(1)",
            "print(2)",
            "import asyncio; await asyncio.sleep(0); inner = trackd.init('b')",
            "print('b'); inner.finish()",
            "print(3); exp.finish()",
            "print(4)",
        ]
        for cell in cells:
            reply = kernel.execute_interactive(cell, output_hook=shown.append, timeout=60)
            assert reply["content"]["status"] == "ok"
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    assert (
        "".join(m["content"]["text"] for m in shown if m["msg_type"] == "stream")
        == "1\n2\nb\n3\n4\n"
    )
    assert world.track("logs", "a").stdout == "1\n2\n3\n"
    assert world.track("logs", "b").stdout == "b\n"
