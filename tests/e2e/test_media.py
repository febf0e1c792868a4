"""Captions and videos, and how they and tables move with an experiment."""

import random

import h5py
import numpy

import trackd
from harness import eventually, size_of, wait_until

MP4 = b"\0\0\0\x18ftypmp42"
ATTEMPT = """
    exp = trackd.init({init})
    for step in {steps}:
        said = f"{name} {{step}}"
        exp.log_table("table", [[said]], step, columns=["said"])
        exp.log_image("image", [[0, 1]], step, caption=said)
        exp.log_video("video", b"GIF89a" + said.encode(), step, caption=said)
        open("m", "w").write(said)
        exp.checkpoint("m", step)
"""


def test_each_image_keeps_its_caption_and_shows_in_tensorboard(exp, boards):
    logged = [(1, "a cat"), (2, None), (2, "é\n<b>"), (2, "third"), (3, None)]
    for shade, (step, caption) in enumerate(logged):
        exp.log_image("i", numpy.full((2, 2), shade, "uint8"), step, caption=caption)
    images = exp.stored().values("i")
    assert (
        list(zip(images.steps, (image.caption for image in images.values), strict=True)) == logged
    )
    assert [image.to_numpy()[0, 0] for image in images.values] == list(range(5))
    assert images.values[-1] == trackd.Image(images.values[-1].data)

    cat = images.values[0]
    exp.log_image("copy", cat)
    exp.log_image("copy", cat.data, caption="a file")
    assert exp.stored().values("copy").values == [cat, trackd.Image(cat.data, "a file")]

    expected = [(images.steps[first], images.values[first].data) for first in (0, 1, 4)]
    for board in boards:
        wait_until(lambda board=board: ("p/a", "i") in board.tags("images"))
        eventually(lambda board=board: board.images("p/a", "i"), expected)


def test_a_video_is_stored_as_it_is_and_stays_out_of_the_export(
    world, exp, server, boards, tmp_path
):
    contents = MP4 + random.Random(0).randbytes(6 << 20)
    (tmp_path / "a.mp4").write_bytes(contents)
    exp.log_video("v", tmp_path / "a.mp4", step=1, caption="first")
    exp.log_video("v", contents[:100], step=1)
    exp.log_image("mixed", numpy.eye(2), 1)
    exp.log_video("mixed", contents, 2)
    exp.log_text("after", "the videos")
    stored = exp.stored()
    assert stored.values("v").values == [trackd.Video(contents, "first")]
    assert stored.values("v/part 2").values == [trackd.Video(contents[:100])]
    image, video = stored.values("mixed").values
    assert (type(video), video.data) == (trackd.Video, contents)
    assert "video" in world.track("show", "a").stdout
    for board in boards:
        eventually(lambda board=board: board.tags("text"), [("p/a", "after")])
        assert board.tags("images") == [("p/a", "mixed")]
        assert board.images("p/a", "mixed") == [(1, image.data)]
    assert size_of(server.export) < 100_000


def test_the_format_of_a_video_comes_from_its_bytes():
    formats = {
        MP4: "mp4",
        b"\0\0\0\x14ftypqt  ": "mov",
        b"\x1a\x45\xdf\xa3\x9f\x42\x86\x81\x01\x42\x82\x84webm": "webm",
        b"\x1a\x45\xdf\xa3\xa3\x42\x86\x81\x01\x42\x82\x88matroska": "mkv",
        b"RIFF\0\0\0\0AVI LIST": "avi",
        b"OggS\0": "ogg",
        b"GIF89a": "gif",
        b"RIFF\0\0\0\0WAVE": None,
        b"RIFF": None,
        b"": None,
    }
    assert {start: trackd.Video(start).format for start in formats} == formats


def test_a_wrong_video_warns(exp, capsys):
    for cause, video in {
        "No such file": "missing.mp4",
        "is empty": b"",
        "path or the bytes": numpy.zeros((4, 2, 2, 3)),
        "not in a known video format": b"unknown",
    }.items():
        exp.log_video("clip", video)
        assert cause in capsys.readouterr().err
    assert exp.stored().values("clip").values == [trackd.Video(b"unknown")]


def test_they_follow_the_timeline_into_a_fork_and_a_push(world, server):
    world.python(ATTEMPT.format(init='key="lm"', name="first", steps=range(5)))
    world.python(ATTEMPT.format(init='key="lm"', name="second", steps=range(1, 4)))
    world.python(ATTEMPT.format(init='key="fork", fork_from="lm@2"', name="fork", steps=[3, 4]))
    team = world.serve()
    world.track("push", "--all", "--from", server.address, "--server", team.address)

    shared = ["first 0", "second 1", "second 2"]
    for address in (server.address, team.address):
        for name, said in {
            "lm": [*shared, "second 3"],
            "fork": [*shared, "fork 3", "fork 4"],
        }.items():
            stored = trackd.connect(server=address, project="p").experiment(name)
            assert [table["said"][0] for table in stored.values("table").values] == said
            assert [image.caption for image in stored.values("image").values] == said
            videos = [trackd.Video(b"GIF89a" + text.encode(), text) for text in said]
            assert stored.values("video").values == videos


def test_hdf5_has_videos_and_captions_but_no_tables(exp, tmp_path):
    exp.log_image("image", numpy.eye(2), 1)
    exp.log_image("image", numpy.eye(2), 2, caption="second")
    exp.log_video("video", MP4, 1, caption="clip")
    exp.log_text("mixed", "text", 1)
    for tag in ("table", "mixed"):
        exp.log_table(tag, [[1]], 2, columns=["a"])
    exp.stored().export_hdf5(tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        assert sorted(file) == ["image", "mixed", "video"]
        assert list(file["image/caption"].asstr()) == ["", "second"]
        assert (file["video/data"][0].tobytes(), file["video/caption"][0]) == (MP4, b"clip")
        assert (list(file["mixed/steps"]), list(file["mixed/values"])) == ([1], [b"text"])
