import argparse
import dataclasses
import math
import os
import random
import struct
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy
import pytest

import trackd
from harness.events import write
from harness.world import World

pytestmark = pytest.mark.conformance


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("sweep"))
    world.serve()
    write(world.work / "notes.txt", b"0123456789")
    world.python("""
        for lr in (0.1, 0.01, 0.001):
            params = {"adam": {"lr": lr}, "net": "<b>$x$</b>", "same": 1}
            with trackd.init(f"lr-{lr}", params=params) as exp:
                exp.log_file("notes.txt")
                for step in range(100):
                    exp.log({"loss": lr / (step + 1)}, step=step, mode="train")
                exp.log({"loss": lr}, step=99, mode="eval")
    """)
    yield world.connect()
    world.close()


def test_a_series_goes_to_numpy_without_a_copy(sweep):
    series = sweep.experiment("lr-0.1").scalars("loss", mode="train", from_step=10, to_step=19)
    assert list(series.steps) == list(range(10, 20)) and not series.downsampled
    values = numpy.asarray(series.values)
    assert (values.dtype, numpy.asarray(series.steps).dtype) == ("float64", "int64")
    assert values.ctypes.data == series.values.buffer_info()[0]
    assert series.to_pandas().set_index("step")["value"][10] == 0.1 / 11


def test_a_mode_may_be_given_with_the_tag(sweep):
    assert list(sweep.experiment("lr-0.1").scalars("eval/loss").values) == [0.1]


def test_a_tag_is_not_one_that_ends_like_it(exp):
    matplotlib.use("Agg")
    exp.update({"lr": 1})
    exp.log({"disc/loss": 7, "top/acc": 8, "acc": 1}, 0, "train")
    exp.log({"gen/loss": 9}, 0)
    exp.log({"f1": 2}, 0, "eval/hard")
    stored = exp.stored()
    expected = {"loss": None, "disc/loss": 7, "train/disc/loss": 7, "gen/loss": 9, "acc": 1}
    expected |= {"f1": 2, "eval/hard/f1": 2, "hard/f1": None, "train/loss": None}
    assert {name: stored.metric(name) for name in expected} == expected
    for name, value in expected.items():
        assert [list(curve.values) for curve in stored.curves(name)] == ([[value]] if value else [])
    listed = trackd.Experiments([stored])
    assert listed.scatter("lr", "acc").collections[0].get_offsets().tolist() == [[1, 1]]
    for draw in (lambda: listed.scatter("lr", "loss"), lambda: listed.plot("loss")):
        with pytest.raises(trackd.NotFoundError):
            draw()
    for read in (stored.scalars, stored.values):
        with pytest.raises(trackd.NotFoundError):
            read("loss")


def test_a_resume_with_other_params_is_told(world, server):
    said = [world.python(f'trackd.init(key="a", params={{"lr": {lr}}})').stderr for lr in (1, 1, 2)]
    assert said[:2] == ["", ""] and "changes lr from 1 to 2" in said[2]


def test_a_list_becomes_a_data_frame(sweep):
    frame = sweep.experiments("eval/loss < 0.05", sort="adam.lr").to_pandas()
    assert list(frame["params.adam.lr"]) == list(frame["metrics.eval/loss"]) == [0.001, 0.01]
    assert sweep.experiments("name = none").to_pandas().empty


def test_plots_have_the_data(sweep):
    matplotlib.use("Agg")
    experiments = sweep.experiments(sort="name")
    lines = experiments.plot("loss", logy=True).lines
    assert [(line.get_label(), len(line.get_xdata())) for line in lines[:2]] == [
        ("lr-0.001 (eval)", 1),
        ("lr-0.001 (train)", 100),
    ]
    assert len(lines) == 6 and len(experiments[:2].plot("train/loss").lines) == 2
    points = experiments.scatter("adam.lr", "train/loss", "max").collections[0].get_offsets()
    assert points.tolist() == [[lr, lr] for lr in (0.001, 0.01, 0.1)]
    experiments.scatter("net", "eval/loss").figure.canvas.draw()
    with pytest.raises(trackd.NotFoundError, match="train/loss"):
        experiments.plot("los")


def test_tables_show_what_differs_and_keep_text_as_text(sweep):
    table = sweep.experiments()._repr_html_()
    assert ">adam.lr<" in table and ">same<" not in table
    single = sweep.experiment("lr-0.1")._repr_html_()
    assert "&lt;b&gt;" in single and "<b>" not in single


def test_log_files_are_read(sweep):
    experiment = sweep.experiment("lr-0.1")
    assert experiment.log_files() == ["notes.txt"]
    with experiment.open("notes.txt") as file:
        assert (file.seek(4), file.read()) == (4, b"456789")


def test_threads_share_a_client(sweep):
    names = ["lr-0.1", "lr-0.01", "lr-0.001"] * 20
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda name: sweep.experiment(name).name, names)) == names


def test_reading_loads_no_grpc_survives_forks_and_leaves_no_child(world, server):
    world.python("""
        trackd.init("a").finish()
        client = trackd.connect()
        client.experiment("a")
        children = [os.fork() or os._exit(client.experiment("a").name != "a") for _ in range(4)]
        assert client.experiment("a").name == "a"
        assert [os.waitpid(child, 0)[1] for child in children] == [0] * 4
        assert open(f"/proc/self/task/{os.getpid()}/children").read() == ""
        maps = open("/proc/self/maps").read()
        assert "grpc" not in maps and "protobuf" not in maps
        assert not {"numpy", "pandas", "matplotlib"} & set(sys.modules)
    """)


def test_errors_have_their_kinds(world, server):
    world.python('trackd.init("resnet").log({"loss": 1})')
    client = world.connect()
    with pytest.raises(trackd.NotFoundError, match='did you mean "resnet"'):
        client.experiment("resent")
    with pytest.raises(LookupError, match='did you mean "loss"'):
        client.experiment("resnet").scalars("los")
    with pytest.raises(trackd.Error, match="needs a value"):
        client.experiments("loss <")
    server.stop()
    with pytest.raises(trackd.UnavailableError, match=server.address):
        client.experiments()
    server.start()
    assert len(client.experiments()) == 1
    server.token("ana", "read")
    with pytest.raises(trackd.AccessError, match="track login"):
        client.experiments()


def test_ctrl_c_ends_a_wait_for_a_server_that_hangs(world, server):
    world.python(f"""
        import glob, signal
        client = trackd.connect()
        client.experiments()
        os.kill({server.process.pid}, signal.SIGSTOP)
        threads = glob.glob("/proc/{server.process.pid}/task/*/stat")
        while not all(") T " in open(thread).read() for thread in threads):
            pass
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            client.experiments()
            sys.exit("answered")
        except KeyboardInterrupt:
            os.kill({server.process.pid}, signal.SIGCONT)
        assert len(client.experiments()) == 0
    """)


def test_values_come_back_exactly(world, server, monkeypatch):
    @dataclasses.dataclass
    class Config:
        sizes: tuple = (1, 2.0)
        inner: object = dataclasses.field(default_factory=lambda: argparse.Namespace(on=True))

    for name in ("TRACKD_SERVER", "TRACKD_SPOOL", "TRACKD_PROJECT"):
        monkeypatch.setitem(os.environ, name, world.environment[name])
    tag = "损失 /\t'\"😀"
    values = [math.nan, math.inf, -math.inf, -0.0, 5e-324, 0.1 + 0.2]
    steps = [-(2**63), -1, 0, 2**53 + 1, 2**63 - 2, 2**63 - 1]
    params = {"big": -(7**500), "in": [2**100], "zero": -0.0, "none": None, tag: "\0\n", "one": 1.0}
    with trackd.init(tag, params=params | {"config": Config()}) as exp:
        for step, value in zip(steps, values, strict=True):
            exp.log({tag: value}, step=step)
        exp.checkpoint(metrics=dict(zip("abcdef", values, strict=True)))

    def bits(numbers):
        return [struct.pack("d", number) for number in numbers]

    stored = world.connect().experiment(tag)
    expected = params | {"config": {"sizes": [1, 2.0], "inner": {"on": True}}}
    assert repr(sorted(stored.params.items())) == repr(sorted(expected.items()))
    assert list(stored.scalars(tag).steps) == steps and stored.step == steps[-1]
    assert bits(stored.scalars(tag).values) == bits(stored.checkpoint().metrics.values())
    assert bits(stored.scalars(tag).values) == bits(values)
    rows = [row.split(",") for row in world.track("scalars", tag, tag, "--csv").stdout.split()[1:]]
    assert bits(float(row[2]) for row in rows) == bits(values)
    assert world.track("plot", tag).stdout


def test_params_labels_notes_and_the_name_change_later(world, server):
    said = world.python(
        """
        exp = trackd.init("a", params={"lr": 1}, labels=["x", "y"])
        exp.update({"lr": 2, "huge": "x" * 10**6, "size": 7}, add_labels="z", remove_labels=["x"])
        exp.update(name="b", notes="first")
        """,
        TRACKD_OFFLINE=1,
    ).stderr
    assert 'param "huge" is too large' in said
    world.track("sync")
    stored = world.connect().experiment("b")
    assert (stored.params, stored.labels, stored.notes) == (
        {"lr": 2, "size": 7},
        ["y", "z"],
        "first",
    )

    stored.update({"lr": 3}, notes="", add_labels=["w"])
    assert (stored.params["lr"], stored.notes, stored.labels) == (3, "", ["w", "y", "z"])
    edit = ("--name", "c", "--param", "opt=adam", "--param", "n=[1]", "--unlabel", "y")
    assert "is empty" in world.track("edit", "b", *edit, "--label", "", code=2).stderr
    stored.refresh()
    assert (stored.name, stored.labels) == ("c", ["w", "z"])
    assert (stored.params["opt"], stored.params["n"]) == ("adam", [1])


def test_downsampling_keeps_spikes_and_hides_what_was_superseded(world, server):
    dice = random.Random(1)
    spikes = {dice.randrange(n * 40_000, n * 40_000 + 30_000): 50.0 * (-1) ** n for n in range(10)}
    world.python(
        """
        exp = trackd.init(key="a")
        for step in range(300_000):
            exp.log({"x": 999 if step >= 150_001 else spikes.get(step, step % 7)}, step=step)
    """.replace("spikes", repr(spikes))
    )
    world.python(
        """
        exp = trackd.init(key="a")
        for step in range(150_001, 400_000):
            usual = float("nan") if step == 395_000 else step % 7
            exp.log({"x": spikes.get(step, usual)}, step=step)
    """.replace("spikes", repr(spikes))
    )
    stored = world.connect().experiment("a")
    whole = stored.scalars("x")
    assert len(whole) == 400_000 and not whole.downsampled
    for first, last, count in ((0, 399_999, 100), (0, 399_999, 5000), (123_456, 333_333, 60)):
        few = stored.scalars("x", from_step=first, to_step=last, max_points=count)
        points = dict(zip(few.steps, few.values, strict=True))
        assert few.downsampled and count // 2 < len(few) <= count
        assert (few.steps[0], few.steps[-1]) == (first, last)
        assert all(repr(whole.values[step]) == repr(value) for step, value in points.items())
        assert {step for step in spikes if first <= step <= last} <= points.keys()
        assert (395_000 in points) == (last > 395_000)


def test_downsampling_gives_the_extremes_of_every_stretch(world, server):
    world.fill(experiments=1, params=0, metrics=1, points=300_000)
    stored = world.connect().experiment("run-0")
    stretches = numpy.asarray(stored.scalars("m0").values).reshape(20, -1)
    starts = numpy.arange(20) * stretches.shape[1]
    extremes = {*(starts + stretches.argmin(1)), *(starts + stretches.argmax(1))}
    assert set(stored.scalars("m0", max_points=42).steps) == {0, 299_999} | extremes
