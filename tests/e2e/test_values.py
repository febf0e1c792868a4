"""Histograms, images, text, audio, embeddings, PR curves and arrays."""

import io
import re
import urllib.error
import wave
from urllib.parse import parse_qsl

import numpy
import PIL.Image
import pytest
import tensorboardX
from numpy.testing import assert_allclose, assert_array_equal

import trackd
from harness import BIN, eventually, size_of, wait_until


def last(exp, tag):
    return exp.stored().values(tag).values[-1]


def projector(board, run):
    """The embeddings that the projector offers, by name."""
    try:
        listed = board.get("plugin/projector/info", run=run).get("embeddings", [])
    except urllib.error.HTTPError:
        return None
    return {embedding["tensorName"]: embedding for embedding in listed}


def test_each_kind_shows_in_its_tab_and_reads_back(exp, boards):
    random = numpy.random.default_rng(0)
    weights = random.normal(size=(100, 30))
    pixels = random.integers(0, 256, (5, 7, 3), "uint8")
    vectors = random.random((5, 3), "float32")
    exp.log_histogram("w", weights, 1, bins=10)
    exp.log_image("picture", pixels, 2)
    exp.log_text("note", "a **bold** <script>x</script> é", 3)
    exp.log_audio("sound", [0, 0.5, -1, 2], 4, sample_rate=8000)
    exp.log_pr_curve("pr", [0, 1, 1, 0], [0.1, 0.4, 0.9, 0.6], 5, thresholds=3)
    labels = {"word": ["a\tb", "", "c", "d", "e"], "class": numpy.arange(5)}
    exp.log_embedding("words", vectors, 6, labels=labels, images=numpy.ones((5, 4, 2)))
    exp.log_array("ntk", weights, 7)

    stored = exp.stored()
    assert {series.tag: (series.kind, series.last_step) for series in stored.list_values()} == {
        "w": ("histogram", 1),
        "picture": ("image", 2),
        "note": ("text", 3),
        "sound": ("audio", 4),
        "pr": ("pr_curve", 5),
        "words": ("embedding", 6),
        "ntk": ("array", 7),
    }
    counts, edges = numpy.histogram(weights, 10)
    assert_array_equal(last(exp, "w").counts, counts)
    assert_allclose(last(exp, "w").edges, edges)
    assert_array_equal(last(exp, "picture").to_numpy(), pixels)
    assert last(exp, "note") == "a **bold** <script>x</script> é"
    with wave.open(io.BytesIO(last(exp, "sound").data)) as sound:
        assert sound.getframerate() == 8000
        assert numpy.frombuffer(sound.readframes(9), "<i2").tolist() == [0, 16384, -32767, 32767]
    curve = [[2, 1, 0], [2, 1, 0], [0, 1, 2], [0, 1, 2], [0.5, 0.5, 0], [1, 0.5, 0]]
    assert numpy.array(last(exp, "pr")).tolist() == curve
    embedding = last(exp, "words")
    assert_array_equal(embedding.vectors, vectors)
    assert embedding.labels == {"word": labels["word"], "class": list("01234")}
    assert embedding.sprite.to_numpy().shape == (12, 6)
    assert_array_equal(last(exp, "ntk"), weights)

    run = {"run": "p/a"}
    for board in boards:
        wait_until(lambda board=board: board.tags("pr_curves") and projector(board, "p/a"))
        buckets = board.get("plugin/histograms/histograms", tag="w", **run)[0][2]
        assert [bucket[2] for bucket in buckets] == counts.tolist()
        assert board.get("plugin/distributions/distributions", tag="w", **run)[0][1] == 1
        assert board.images("p/a", "picture") == [(2, last(exp, "picture").data)]
        assert (
            "<strong>bold</strong>" in board.get("plugin/text/text", tag="note", **run)[0]["text"]
        )
        (clip,) = board.get("plugin/audio/audio", tag="sound", **run)
        assert (clip["step"], clip["contentType"]) == (4, "audio/wav")
        assert board.get("plugin/pr_curves/pr_curves", tag="pr", **run)["p/a"][0]["recall"] == [
            1,
            0.5,
        ]

        named = {"name": "words:00006"} | run
        assert board.fetch("plugin/projector/tensor", **named) == vectors.tobytes()
        table = board.fetch("plugin/projector/metadata", **named)
        assert table.startswith(b"word\tclass\na b\t0\n-\t1\n")
        assert board.fetch("plugin/projector/sprite_image", **named) == embedding.sprite.data


@pytest.mark.sanitized
def test_from_cpp(world, server):
    done = world.run([BIN / "values_program"])
    assert done.stdout.splitlines() == [
        "array at 7: 2 1 2 =1 =-2 =3 =-4",
        "audio at 7: IFF",
        "embedding at 7: 3 2 PNG x y z",
        "histogram at 7: 2 3",
        "image at 7: PNG 'grey'",
        "pr_curve at 7: 6 127",
        "table at 7: as it was logged",
        "text at 7: **hello** again",
        "video at 7: IF8 'short' gif",
    ]
    assert '"ragged" is not logged: row 0 has 1 cell(s)' in done.stderr
    assert '"wrong" is not logged: the elements are 6 numbers' in done.stderr
    assert len(world.show("a")["values"]) == 9
    assert "pr_curve" in world.track("show", "a").stdout


def test_layouts_and_types_of_images(exp, tmp_path):
    hwc = numpy.random.default_rng(0).integers(0, 256, (5, 6, 3), "uint8")
    hwc[0, :2] = [[0] * 3, [255] * 3]
    chw, grey = hwc.transpose(2, 0, 1), hwc[..., 0]
    rgba = numpy.dstack([hwc, grey])
    PIL.Image.fromarray(hwc).save(tmp_path / "a.png")
    blank = numpy.zeros_like(hwc)
    cases = [
        (chw, {}, hwc),
        (chw / 255, {}, hwc),
        ((hwc / 255).astype("float16"), {}, hwc),
        (hwc.astype("float32"), {}, hwc),
        (hwc / 127.5 - 1, {}, hwc),
        (hwc / 510, {"range": (0, 0.5)}, hwc),
        (hwc.astype("int64"), {}, hwc),
        (hwc.astype(">u2") * 257, {}, hwc),
        (hwc.tolist(), {}, hwc),
        (grey, {}, grey),
        (grey[None], {}, grey),
        (grey > 99, {}, (grey > 99) * 255),
        (grey.T, {"layout": "WH"}, grey),
        (rgba, {}, rgba),
        (rgba[..., :2], {"layout": "HWC"}, rgba[..., :2]),
        ([chw, chw], {}, numpy.hstack([hwc, hwc])),
        (
            numpy.stack([hwc] * 9),
            {},
            numpy.vstack([numpy.hstack([hwc] * 8), numpy.hstack([hwc] + [blank] * 7)]),
        ),
        (numpy.array([[numpy.nan, numpy.inf, 1]]), {}, [[0, 255, 255]]),
        (PIL.Image.fromarray(hwc), {}, hwc),
        (tmp_path / "a.png", {}, hwc),
    ]
    for image, options, _ in cases:
        exp.log_image("x", image, **options)
    read = exp.stored().values("x")
    assert read.steps == list(range(len(cases)))
    for number, (image, (*_, expected)) in enumerate(zip(read.values, cases, strict=True)):
        assert_array_equal(image.to_numpy(), expected, f"case {number}")


def test_arrays_come_back_bit_for_bit(exp):
    random = numpy.random.default_rng(1)
    types = "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16"
    arrays = [numpy.frombuffer(random.bytes(96), name).reshape(2, -1, 3) for name in types.split()]
    arrays += [
        numpy.array(True),
        numpy.zeros((0, 4)),
        numpy.eye(5)[::2, ::-1],
        random.random(1 << 20),
    ]
    for array in arrays:
        exp.log_array("x", array)

    def whole(array):
        return array.dtype, array.shape, array.tobytes()

    assert list(map(whole, exp.stored().values("x").values)) == list(map(whole, arrays))
    assert exp.stored().values("x", from_step=2, to_step=3).steps == [2, 3]


def test_histograms_of_awkward_values(exp, capsys):
    exp.log_histogram("x", [3, 3, 3])
    exp.log_histogram("x", [numpy.nan, 1, 2, -numpy.inf], bins=2)
    exp.log_histogram("x", [-1.7e308, 1.7e308], bins=2)
    exp.log_histogram("x", [0, 1, 5], bins=[0, 2, 9])
    assert [(h.edges.tolist(), h.counts.tolist()) for h in exp.stored().values("x").values] == [
        ([3, 3], [3]),
        ([1, 1.5, 2], [1, 1]),
        ([-1.7e308, 0, 1.7e308], [1, 1]),
        ([0, 2, 9], [2, 1]),
    ]
    assert "not finite" in capsys.readouterr().err


def test_a_wrong_value_warns_and_costs_nothing_else(exp, capsys):
    eye = numpy.eye(3)
    for remedy, log in {
        "give a layout": lambda: exp.log_image("a", numpy.zeros(5)),
        "1 to 4 channels": lambda: exp.log_image("b", numpy.zeros((9, 9, 9)), layout="HWC"),
        "not a PNG": lambda: exp.log_image("c", b"text"),
        "No such file": lambda: exp.log_image("d", "missing.png"),
        "array of numbers": lambda: exp.log_array("e", {"a": 1}),
        "no finite value": lambda: exp.log_histogram("f", []),
        "probabilities": lambda: exp.log_pr_curve("g", [0, 1], [-3, 4]),
        "as many of each": lambda: exp.log_pr_curve("h", [0], [0, 1]),
        "one row for each": lambda: exp.log_embedding("i", [1, 2]),
        "floats from -1 to 1": lambda: exp.log_audio("j", [1, 2]),
        "relative path": lambda: exp.log_text("k", "x", mode="../up"),
        "the tag first": lambda: exp.log_histogram(eye, "l"),
        "save it with log_file": lambda: exp.log_array("m", numpy.zeros(257 << 20, "uint8")),
        "3 vectors, but 1 labels": lambda: exp.log_embedding("kept", eye, labels=["one"]),
    }.items():
        log()
        assert remedy in capsys.readouterr().err
    assert [series.tag for series in exp.stored().list_values()] == ["kept"]

    exp.log({"loss": 1})
    with pytest.raises(trackd.NotFoundError, match="scalars"):
        exp.stored().values("loss")
    with pytest.raises(trackd.NotFoundError, match="values"):
        exp.stored().scalars("kept")


def test_default_steps_line_up_with_the_scalars(exp):
    exp.log({"loss": 1}, step=10)
    exp.log_text("t", "first")
    exp.log_text("t", "second")
    exp.log({"loss": 1})
    exp.log({"loss": 1}, step=20)
    exp.log_text("t", "third")
    assert exp.stored().values("t").steps == [10, 11, 20]
    assert list(exp.stored().scalars("loss").steps) == [10, 11, 20]


def test_all_samples_of_a_step_are_kept_and_shown(exp, boards):
    for step, shades in ((1, [10]), (2, [20, 21, 22]), (3, [30, 31])):
        for shade in shades:
            exp.log_text("t", f"text {shade}", step)
            exp.log_image("i", numpy.full((2, 2), shade, "uint8"), step)
            exp.log_audio("s", [shade / 100], step)
            exp.log_array("measured", [shade], step)

    stored = exp.stored()
    steps, shades = [1, 2, 2, 2, 3, 3], [10, 20, 21, 22, 30, 31]
    texts, images = stored.values("t"), stored.values("i")
    assert (texts.steps, texts.values) == (steps, [f"text {shade}" for shade in shades])
    assert (images.steps, [image.to_numpy()[0, 0] for image in images.values]) == (steps, shades)
    sounds = {"s": [1, 2, 3], "s/part 2": [2, 3], "s/part 3": [2]}
    assert {tag: stored.values(tag).steps for tag in sounds} == sounds
    assert [array[0] for array in stored.values("measured").values] == [10, 22, 31]

    def shown(board):
        def get(route, tag, **query):
            return board.get(f"plugin/{route}", run="p/a", tag=tag, **query)

        try:
            pictures = [
                (
                    image["step"],
                    board.fetch("plugin/images/individualImage", **dict(parse_qsl(image["query"]))),
                )
                for sample in range(3)
                for image in get("images/images", "i", sample=sample)
            ]
            return (
                [(t["step"], re.findall(r"text (\d+)", t["text"])) for t in get("text/text", "t")],
                sorted(pictures),
                {tag: [clip["step"] for clip in get("audio/audio", tag)] for tag in sounds},
            )
        except urllib.error.HTTPError:
            return None

    expected = (
        [(1, ["10"]), (2, ["20", "21", "22"]), (3, ["30", "31"])],
        sorted(zip(steps, (image.data for image in images.values), strict=True)),
        sounds,
    )
    for board in boards:
        eventually(lambda board=board: shown(board), expected)


def test_many_or_large_samples_go_on_in_parts(exp):
    logged = {"many": [str(n) for n in range(250)], "large": [n * (3 << 20) for n in "abc"]}
    for tag, texts in logged.items():
        for text in texts:
            exp.log_text(tag, text, 5)
    stored = exp.stored()
    for tag, texts in logged.items():
        parts = [stored.values(name).values for name in (tag, f"{tag}/part 2", f"{tag}/part 3")]
        assert [text for part in parts for text in part] == texts
    assert len(stored.list_values()) == 6


def test_a_restart_replaces_the_samples_of_a_step(world, server):
    script = "exp = trackd.init(key='a')\nfor text in {}: exp.log_text('t', text, 1)"
    world.python(script.format(["old", "older", "oldest"]))
    world.python(script.format(["new", "newer"]))
    assert world.connect().experiment("a").values("t").values == ["new", "newer"]


def test_a_killed_job_and_its_restart_show_one_series(world, boards):
    script = """
        import numpy, tensorboardX
        exp = trackd.init(key="a", logs_path="tb")
        for step in {steps}:
            exp.log_text("t", "{name}", step, "eval")
            exp.log_embedding("e", numpy.eye(2) * step, step, "eval")
    """
    theirs = """
        tensorboardX.SummaryWriter("tb/eval").add_embedding(numpy.eye(3), tag="theirs")
        os.kill(os.getpid(), 9)
    """
    world.python(script.format(steps=[1, 2, 3, 4], name="old") + theirs, code=-9)
    own = [f"e:0000{step}" for step in (1, 2, 3, 4)]
    for board in boards:
        eventually(lambda board=board: set(own) <= set(projector(board, "p/a/eval") or ()), True)
    wait_until(lambda: not world.daemons("agent"))

    world.python(script.format(steps=[2, 3], name="new"))
    assert world.connect().experiment("a").values("t", "eval").values == ["old", "new", "new"]
    for board in boards:
        eventually(
            lambda board=board: sorted(projector(board, "p/a/eval") or ()),
            [*own[:3], "theirs:00000"],
        )
        eventually(
            lambda b=board: [t["text"] for t in b.get("plugin/text/text", run="p/a/eval", tag="t")],
            ["<p>old</p>", "<p>new</p>", "<p>new</p>"],
        )
    assert len(list(world.folder.glob("data-1/export/p/a/eval/.embeddings/*"))) == 3


def test_ranks_and_forked_children_keep_their_own(world, server):
    trainers = [world.trainer(f"key='a', rank={rank}, logs_path='tb'") for rank in (0, 1)]
    for trainer in trainers:
        trainer.do("""
            exp.log_text("t", f"rank {exp.rank}", 0)
            if os.fork() == 0:
                exp.log_text("child", f"of rank {exp.rank}", 0)
                os._exit(0)
            os.wait()
            exp.finish()
        """)
    stored = world.connect().experiment("a")
    for rank in (0, 1):
        assert stored.values("t", rank=rank).values == [f"rank {rank}"]
        assert stored.values("child", rank=rank).values == [f"of rank {rank}"]


def test_delivered_values_leave_the_spool_and_waiting_ones_keep_to_its_limit(world, server):
    trainer = world.trainer("'a'", TRACKD_SPOOL_LIMIT="20MiB")
    trainer.do("import numpy; block = numpy.zeros(6 << 20, 'uint8')")
    for _ in range(10):
        assert trainer.ask("exp.log_array('x', block) or exp.flush()")
    assert size_of(world.spool) < 20 << 20

    server.kill()
    trainer.do("for _ in range(20): exp.log_array('x', block)")
    assert "TRACKD_SPOOL_LIMIT" in trainer.stderr
    assert size_of(world.spool) < 40 << 20
    server.start()
    trainer.do("exp.flush(); exp.log_array('x', block, 99); exp.finish()")
    assert world.connect().experiment("a").values("x", from_step=50).steps == [99]
    assert "values were lost" in trainer.stderr


def test_offline_and_without_protobuf(world, server):
    world.python(
        """
        exp = trackd.init("a")
        exp.log_text("t", "needs nothing")
        assert "numpy" not in sys.modules
        exp.log_image("i", [[0, 255]])
        assert not {"google", "tensorboard", "PIL"} & set(sys.modules)
        assert "protobuf" not in open("/proc/self/maps").read()
        """,
        TRACKD_OFFLINE=1,
    )
    world.track("sync")
    assert world.connect().experiment("a").values("i").values[0].to_numpy().tolist() == [[0, 255]]
    assert list(world.spool.iterdir()) == []


def test_values_of_other_writers_read_back(world, server):
    with tensorboardX.SummaryWriter(str(world.work / "tb")) as writer:
        writer.add_histogram("h", numpy.array([1.0, 2, 2, 4]), 1, bins=[0, 1.5, 3, 5])
        writer.add_image("i", numpy.full((3, 2, 2), 7, "uint8"), 1)
        writer.add_text("t", "hello", 1)
        writer.add_pr_curve("pr", numpy.array([0, 1]), numpy.array([0.2, 0.9]), 1, num_thresholds=3)
    world.track("import", "tb", "--name", "a")
    stored = world.connect().experiment("a")
    histogram = stored.values("h").values[0]
    assert (histogram.edges.tolist(), histogram.counts.tolist()) == ([1, 1.5, 3, 4], [1, 2, 1])
    assert stored.values("i").values[0].to_numpy().tolist() == [[[7] * 3] * 2] * 2
    assert stored.values("t/text_summary").values == ["hello"]
    assert stored.values("pr").values[0].true_positives.tolist() == [1, 1, 0]
