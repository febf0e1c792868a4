"""Jobs that are long or that have many parts, for `tenfold`."""

from harness import eventually, size_of
from harness.processes import (
    await_rest,
    count_descriptors,
    cpu_seconds,
    mebibytes,
    peak_mebibytes,
)


def steps_before_a_resume(world, server, count):
    """The second attempt goes 1,000 steps back. Only what it costs is measured."""
    (world.work / "model").write_text("weights")
    world.python(f"""
        exp = trackd.init(key="a", system_metrics=False)
        for step in range({count}):
            exp.log({{"a": step % 7, "b": step % 11, "c": step % 13}}, step)
            if step == {count} - 1001:
                exp.checkpoint("model", step=step)
    """)
    eventually(world.count_unsummarized, 0)
    await_rest(server.process.pid)
    server.stop()
    server.start()  # Which forgets the peak of its memory.
    pid = server.process.pid
    await_rest(pid)
    idle, used = mebibytes(pid), cpu_seconds(pid)
    world.python(f"""
        exp = trackd.init(key="a", system_metrics=False)
        for step in range(exp.last_checkpoint().step, {count}):
            exp.log({{"a": -1, "b": -1, "c": -1}}, step)
    """)
    eventually(world.count_unsummarized, 0)
    await_rest(pid)
    figures = {
        "ms of the server's CPU": (cpu_seconds(pid) - used) * 1e3,
        "MiB more in the server": peak_mebibytes(pid) - idle,
    }
    assert [series["count"] for series in world.show("a")["series"]] == [count] * 3
    return figures


def points_of_four_actors(world, server, count):
    """The slowest actor takes four times as long as the fastest."""
    world.python(f"""
        import time
        exp = trackd.init("a", system_metrics=False)
        for actor in range(4):
            if os.fork() == 0:
                for step in range({count} // 4):
                    exp.log({{"reward": actor}}, step * 4 + actor)
                    if step % 10 == 0:
                        time.sleep(0.005 * (actor + 1))
                os._exit(0)
        for actor in range(4):
            os.wait()
    """)
    await_rest(server.process.pid)
    assert world.curve("a", "reward") == [(step, step % 4) for step in range(count)]
    return {
        "MB of export": size_of(server.export) / 1e6,
        "ms of the server's CPU": cpu_seconds(server.process.pid) * 1e3,
    }


def finished_experiments_in_a_list(world, server, count):
    trainer = world.trainer()
    trainer.do(f"""
        kept = []
        for number in range({count}):
            with trackd.init(str(number)) as exp:
                exp.restore()
            kept.append(exp)
    """)
    helpers = world.helpers()
    return {
        "helpers": len(helpers),
        "MiB in the helpers": sum(mebibytes(pid, "RssAnon") for pid in helpers),
        "descriptors": count_descriptors(trainer.process.pid),
    }


def open_experiments(world, server, count):
    trainer = world.trainer()
    trainer.do(f"""
        kept = []
        for number in range({count}):
            kept.append(trackd.init(str(number)))
            kept[-1].log({{"x": number}})
            print(number, file=sys.stderr)
    """)
    agents = world.daemons("agent")
    figures = {
        "agents": len(agents),
        "MiB in the agents": sum(mebibytes(pid, "RssAnon") for pid in agents),
        "descriptors": count_descriptors(trainer.process.pid),
    }
    assert trainer.exit() == 0
    assert [each["status"] for each in world.json("ls")] == ["finished"] * count
    return figures


USUAL = {
    steps_before_a_resume: 500_000,
    points_of_four_actors: 8000,
    finished_experiments_in_a_list: 20,
    open_experiments: 50,
}
