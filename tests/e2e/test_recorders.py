from pathlib import Path

import h5py
import numpy
import pytest

import trackd
from trackd import measurements as m


class Probe(trackd.Measurement):
    """Measures the sum of its inputs."""

    def measure(self, *inputs):
        return sum(inputs)


@pytest.mark.parametrize(
    ("frequency", "expected"),
    [
        (5, [5, 10]),
        ("5s", [5, 10]),
        ("batch", list(range(1, 13))),
        ("epoch", [3, 6, 9, 12]),
        ("2e", [6, 12]),
        (None, []),
    ],
)
def test_frequencies(exp, frequency, expected):
    recorder = trackd.Recorder(exp, [Probe("x", [], frequency)], "train")
    for step in range(1, 13):
        recorder.record(step)
        if step % 3 == 0:
            recorder.end_epoch()
    assert [s for curve in exp.stored().curves("x", "train") for s in curve.steps] == expected


def test_steps_that_skip_or_repeat(exp):
    recorder = trackd.Recorder(exp, [m.Scalars("x", 10)], given=["x"])
    for x, step in enumerate([4, 8, 12, 12, 16, 20, 20, 24]):
        recorder.record(step, x=x)
    series = exp.stored().scalars("x", all=True)
    assert (list(series.steps), list(series.values)) == ([12, 20], [2, 5])


@pytest.mark.parametrize("frequency", [0, -1, "0s", "0e", "daily", "10", "", "1.5e", 2.0, True])
def test_a_wrong_frequency_is_refused(frequency):
    with pytest.raises(ValueError, match=r'the frequency is .*"10s"'):
        m.Scalars("loss", frequency)


@pytest.mark.parametrize(
    ("message", "measurements", "derived"),
    [
        ("'a' -> 'b' -> 'a'", [Probe("a", ["b"]), Probe("b", ["a"])], {}),
        ("'a' -> 'd' -> 'a'", [Probe("a", ["d"])], {"d": lambda a: a}),
        ("'a' needs the input 'y'.*'x'", [Probe("a", ["y"])], {}),
        ("'y' needs the input 'y'", [m.Scalars("y")], {}),
        ("'d' needs the input 'model'", [], {"d": lambda model: 1}),
        ("two measurements", [Probe("a"), Probe("a")], {}),
        ("both given and derived", [], {"x": lambda: 1}),
        ("lambda: model", [], {"model": object()}),
        ("has no name", [Probe()], {}),
        ("not an instance", [Probe], {}),
    ],
)
def test_mistakes_are_reported_at_construction(message, measurements, derived):
    with pytest.raises(ValueError, match=message):
        trackd.Recorder(None, measurements, given=["x"], derived=derived)


def test_a_shared_input_is_computed_once_and_only_when_needed(exp):
    computed = []

    def ntk(x):
        computed.append(x)
        return 10 * x

    wanted = [
        Probe("a", ["ntk"], 4),
        Probe("b", ["ntk", "hidden"], 6),
        Probe("hidden", ["ntk"], None),
    ]
    recorder = trackd.Recorder(exp, [*wanted, m.Scalars("x")], given=["x"], derived={"ntk": ntk})
    for step in range(1, 13):
        recorder.record(step, x=step)
    assert computed == [4, 6, 8, 12]
    assert exp.stored().metrics == {"a": 120, "b": 240, "x": 12}


def test_a_checkpoint_gets_the_mean_so_far_and_leaves_it_whole(exp, tmp_path):
    saving = m.Checkpoint(tmp_path / "m", lambda path: path.write_text("w"), 3, metrics=["acc"])
    recorder = trackd.Recorder(exp, [m.Mean("acc"), saving], given=["acc"])
    for step, acc in enumerate([0, 0, 3, 1], 1):
        recorder.record(step, acc=acc)
    recorder.end_epoch()
    assert (exp.stored().checkpoint().metrics, exp.stored().metrics) == ({"acc": 1}, {"acc": 1})


def test_a_mean_by_steps_keeps_evaluations_apart(exp):
    recorder = trackd.Recorder(exp, [m.Mean("a", 100)], given=["a"])
    for step, batches in ((100, [1, 2, 3]), (150, [50, 50]), (200, [7, 8, 9])):
        for a in batches:
            recorder.record(step, a=a)
        recorder.end_epoch()
    series = exp.stored().scalars("a")
    assert (list(series.steps), list(series.values)) == ([100, 200], [2, 8])


def test_a_checkpoint_by_steps_gets_the_mean_of_the_whole_evaluation(exp, tmp_path):
    saving = m.Checkpoint(tmp_path / "m", lambda path: path.write_text("w"), 10, metrics=["acc"])
    recorder = trackd.Recorder(exp, [m.Mean("acc", 10), saving], given=["acc"])
    for acc in (0, 1, 5):
        recorder.record(10, acc=acc)
    recorder.end_epoch()
    assert (exp.stored().checkpoint().metrics, exp.stored().metrics) == ({"acc": 2}, {"acc": 2})


def test_a_checkpoint_is_saved_without_its_folder_or_a_metric(exp, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    metrics = ["fails", "absent", "x"]
    saving = m.Checkpoint("~/new/m", lambda path: Path(path).write_text("w"), metrics=metrics)
    wanted = [m.Mean("absent"), saving]
    recorder = trackd.Recorder(
        exp, wanted, given=["x", "absent"], derived={"fails": lambda x: x / 0}
    )
    recorder.record(1, x=3, absent=None)
    recorder.end_epoch()
    checkpoint = exp.stored().checkpoint()
    assert (checkpoint.metrics, checkpoint.open().read()) == ({"x": 3}, b"w")
    (said,) = capsys.readouterr().err.splitlines()
    assert "'fails' is not recorded: ZeroDivisionError" in said


def test_of_any_batch_only_the_first_images_are_recorded(exp):
    batches = {"grey": numpy.zeros((9, 5, 6)), "listed": [numpy.zeros((3, 5, 6))] * 9}
    recorder = trackd.Recorder(exp, [m.Images("x", "batch", limit=3)], given=["x"])
    recorder.record(1, x=batches)
    for name in batches:
        assert exp.stored().values(f"x/{name}").values[0].to_numpy().shape[:2] == (5, 18)


def test_large_images_become_thumbnails(exp):
    recorder = trackd.Recorder(exp, [m.Embeddings("v", images="i")], given=["v", "i"])
    recorder.record(1, v=numpy.eye(4), i=numpy.zeros((4, 3, 224, 112)))
    recorder.end_epoch()
    assert exp.stored().values("v").values[0].sprite.to_numpy().shape == (150, 76, 3)


def test_one_that_fails_costs_no_other(exp, capsys):
    wanted = [Probe("broken", ["d"], 1), Probe("unfed", ["y"], 1), m.Scalars("x")]
    recorder = trackd.Recorder(exp, wanted, given=["x", "y"], derived={"d": lambda x: x / 0})
    recorder.record(1, x=5, typo=1)
    assert exp.stored().metrics == {"x": 5}
    said = capsys.readouterr().err
    assert "'broken' is not recorded: ZeroDivisionError" in said
    assert "'y' was not passed" in said
    assert "'typo' is ignored" in said


def test_training_and_test_set_export_to_hdf5(exp, tmp_path):
    class Spectrum(trackd.Measurement):
        name, inputs, frequency = "spectrum", ["model"], "epoch"

        def measure(self, model):
            return {"values": numpy.linalg.svd(model["dense"]["w"]).S, "note": "fine"}

    model = {"dense": {"w": numpy.eye(3), "b": numpy.arange(3.0)}, "conv": numpy.ones((4, 2, 3, 3))}
    per_epoch = [m.WeightHistograms(), m.WeightImages(), m.GradientHistograms("grads"), Spectrum()]
    train = trackd.Recorder(
        exp,
        [m.Scalars("metrics", 2), m.Speed(8, 2), *per_epoch],
        "train",
        given=["metrics", "grads"],
        derived={"model": lambda: model},
    )
    path = tmp_path / "model.txt"
    saving = m.Checkpoint(
        path, lambda to: to.write_text("w"), metrics=["mean"], primary_metric=("mean", "minimize")
    )
    embeddings = m.Embeddings("hidden", "2e", labels="labels", images="pixels", limit=5)
    test = trackd.Recorder(
        exp,
        [
            m.Mean("loss", weight="size", name="mean"),
            m.Images("pixels", limit=1),
            embeddings,
            saving,
        ],
        "test",
        given=["loss", "size", "hidden", "labels", "pixels"],
    )
    hidden = numpy.zeros((2, 4))
    for epoch in (1, 2):
        for step in range(4 * epoch - 3, 4 * epoch + 1):
            train.record(
                step, metrics={"loss": 1 / step, "acc": {"top1": step}}, grads={"w": [1, 2]}
            )
        train.end_epoch()
        for batch in (1, 2, 3):
            hidden[:] = 10 * epoch + batch
            pixels = numpy.zeros((2, 3, 5, 6))
            test.record(
                step,
                loss=epoch * batch,
                size=batch,
                hidden=hidden,
                labels=[batch] * 2,
                pixels=pixels,
            )
        test.end_epoch()
    exp.log({"by hand": 1}, mode="train")

    train.export_hdf5(tmp_path / "train.h5")
    with h5py.File(tmp_path / "train.h5") as file:
        assert set(file) == {
            "metrics",
            "samples_per_second",
            "weights",
            "weight_images",
            "gradients",
            "spectrum",
        }
        assert file["metrics/acc/top1/steps"][:].tolist() == [2, 4, 6, 8]
        assert file["metrics/loss/values"][:].tolist() == [1 / 2, 1 / 4, 1 / 6, 1 / 8]
        assert min(file["samples_per_second/values"]) > 0
        assert file["weights/dense/b/steps"][:].tolist() == [4, 8]
        assert file["weights/dense/b/counts"][:].sum(axis=1).tolist() == [3, 3]
        assert file["gradients/w/edges"][0, [0, -1]].tolist() == [1, 2]
        assert file["spectrum/%values/values"][:].tolist() == [[1, 1, 1]] * 2
        assert file["spectrum/note/values"].asstr()[:].tolist() == ["fine"] * 2
        assert trackd.Image(file["weight_images/conv/data"][0].tobytes()).to_numpy().shape == (
            12,
            12,
        )

    test.export_hdf5(tmp_path / "test.h5")
    with h5py.File(tmp_path / "test.h5") as file:
        assert file["mean/values"][:].tolist() == [14 / 6, 28 / 6]
        assert file["hidden/steps"][:].tolist() == [8]
        assert file["hidden/vectors"][0, :, 0].tolist() == [21, 21, 22, 22, 23]
        assert file["hidden/labels/label"].asstr()[0].tolist() == list("11223")
        assert trackd.Image(file["pixels/data"][0].tobytes()).to_numpy().shape == (5, 6, 3)
    best = exp.stored().checkpoint("best")
    assert (best.step, best.metrics, best.open().read()) == (4, {"mean": 14 / 6}, b"w")


def test_arrays_of_changing_shape_export_by_row(exp, tmp_path):
    for size in (1, 2):
        exp.log_array("a//b", numpy.ones(size), size)
    exp.stored().export_hdf5(tmp_path / "all.h5")
    with h5py.File(tmp_path / "all.h5") as file:
        group = file["a/%/b"]
        assert (group.attrs["tag"], group["steps"][:].tolist()) == ("a//b", [1, 2])
        assert [group[f"values/{row}"].shape for row in (0, 1)] == [(1,), (2,)]


@pytest.mark.heavy
def test_with_pytorch(world, train):
    done = train("""
        import torch
        from trackd import measurements as m
        model = torch.nn.Sequential(torch.nn.Conv2d(1, 2, 3), torch.nn.Flatten()).bfloat16()
        exp = trackd.init("a")
        wanted = [m.Mean("loss"), m.WeightHistograms(), m.GradientHistograms(), m.WeightImages(),
                  m.Images("x"), m.Embeddings("out", labels="y", images="x")]
        recorder = trackd.Recorder(exp, wanted, given=["loss", "model", "x", "y"],
                                   derived={"out": lambda model, x: model(x)})
        for step in range(3):
            x = torch.rand(4, 1, 6, 6).bfloat16()
            loss = model(x).sum()
            loss.backward()
            recorder.record(step, loss=loss, model=model, x=x, y=torch.arange(4))
        recorder.end_epoch()
    """)
    assert "trackd:" not in done.stderr
    stored = world.connect().experiment("a")
    assert list(stored.metrics) == ["loss"]
    assert stored.values("gradients/0.weight").values[0].counts.sum() == 18
    assert stored.values("weight_images/0.bias").values[0].to_numpy().shape == (1, 2)
    assert stored.values("out").values[0].labels == {"label": list("0123") * 3}
