"""Whatever happens in a watched folder, what is readable arrives and nothing is spliced."""

import os
import random

import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary, SummaryMetadata
from tensorboard.compat.proto.tensor_pb2 import TensorProto

from harness import eventually, files_in, wait_until
from harness.events import START, append, event, flat, header, record, scalars, value, write

pytestmark = pytest.mark.conformance


@pytest.fixture
def logs(world):
    return world.work / "tb"


@pytest.fixture
def watcher(world, server):
    return world.trainer('"a", logs_path="tb"')


def checked_out(world):
    folder = world.new_path("checkout")
    world.track("checkout", "a", "--logs", "-o", folder)
    return files_in(folder)


def expect_curve(world, curve, *flags):
    eventually(lambda: world.curve("a", "loss", *flags), curve)


def test_only_new_bytes_travel(world, server, relay, logs):
    image = Summary.Image(encoded_image_string=random.Random(1).randbytes(30_000_000))
    write(logs / "tfevents", header() + value(tag="big", image=image))
    write(logs / "train.log", b"line\n" * 1_000_000)
    for _ in range(2):  # The second is a resumed job, with a new agent.
        trainer = world.trainer('key="a", logs_path="tb"', TRACKD_SERVER=relay.address)
        assert trainer.ask("exp.flush()")
        before = relay.sent
        append(logs / "tfevents", scalars(range(25), 1))
        append(logs / "train.log", b"more\n" * 200)
        assert trainer.exit() == 0
        assert relay.sent - before < 6000
    assert relay.sent < 35_100_000
    assert checked_out(world) == files_in(logs)


@pytest.mark.sanitized
def test_files_that_grow_together_merge_and_a_later_one_rewinds(world, watcher, logs):
    write(logs / "tfevents.1", header() + scalars([0, 2, 4], 1))
    write(logs / "tfevents.2", header(START + 1) + scalars([1, 3], 2, start=START + 1))
    expect_curve(world, [(0, 1), (1, 2), (2, 1), (3, 2), (4, 1)])
    write(logs / "tfevents.0", header(START + 9) + scalars([1, 2], 3, start=START + 9))
    expect_curve(world, [(0, 1), (1, 3), (2, 3)])


def test_a_file_that_is_renamed_or_deleted_is_kept_once(world, watcher, logs):
    write(logs / "tfevents.1", header() + scalars(range(3), 1))
    expect_curve(world, flat(range(3), 1))
    (logs / "tfevents.1").rename(logs / "tfevents.old")
    append(logs / "tfevents.old", scalars([3], 1))
    expect_curve(world, flat(range(4), 1), "--all")
    (logs / "tfevents.old").unlink()
    write(logs / "tfevents.1", header(START + 9) + scalars([4], 1, start=START + 9))
    assert (watcher.exit(), watcher.stderr) == (0, "")
    expect_curve(world, flat(range(5), 1), "--all")


@pytest.mark.parametrize("padding", [0, 2_000_000])
@pytest.mark.parametrize("new_steps", [range(3, 5), range(3, 30)])
def test_a_truncated_file_is_never_spliced(world, watcher, logs, new_steps, padding):
    start = header() + value(tag="pad", image=Summary.Image(encoded_image_string=bytes(padding)))
    start += scalars(range(3), 1)
    write(logs / "tfevents", start + scalars(range(3, 10), 1))
    write(logs / "out.log", bytes(padding) + b"first version")
    assert watcher.ask("exp.flush()")
    write(logs / "tfevents", start + scalars(new_steps, 2))
    write(logs / "out.log", bytes(padding) + b"2nd" * len(new_steps))
    assert watcher.ask("exp.flush()")
    assert world.curve("a", "loss") == flat(range(3), 1) + flat(new_steps, 2)
    assert checked_out(world) == files_in(logs)


def test_half_written_records_and_zeros_are_waited_for(world, watcher, logs):
    parts = [header() + scalars([0], 1), scalars([1, 2], 1), scalars([3], 1)]
    whole = b"".join(parts)
    with_hole = parts[0] + parts[1][:-30] + bytes(30) + parts[2]
    for content, steps in ((whole[: len(parts[0]) + 20], 1), (with_hole, 2), (whole, 4)):
        write(logs / "tfevents", content, "r+b" if logs.exists() else "wb")
        assert watcher.ask("exp.flush()")
        expect_curve(world, flat(range(steps), 1), "--all")
    assert (watcher.exit(), watcher.stderr) == (0, "")


def test_lasting_damage_is_reported_and_the_rest_kept(world, watcher, logs):
    good = header() + scalars([0, 1], 1)
    write(logs / "eval/tfevents", good + b"garbage!" * 5 + scalars([2], 1) + b"torn")
    expect_curve(world, flat(range(3), 1), "--mode", "eval")
    assert watcher.exit() == 0
    report = f'40 damaged bytes at offset {len(good)} of "eval/tfevents"'
    assert watcher.stderr.count(report) == 1
    assert report in world.track("show", "a").stdout
    assert checked_out(world) == files_in(logs)


def test_audio_and_a_graph_larger_than_a_message_pass_through(world, boards, watcher, logs):
    graph = GraphDef()
    graph.node.add(name="huge", op="Const").attr["value"].s = random.Random(1).randbytes(20 << 20)
    sound = Summary.Audio(encoded_audio_string=b"RIFF", content_type="audio/wav")
    write(logs / "tfevents", header() + event(graph_def=graph.SerializeToString()))
    append(logs / "tfevents", value(tag="sound", audio=sound))
    for board in boards:
        eventually(lambda b=board: b.tags("audio"), [("p/a", "sound")])
        limits = {"limit_attr_size": 1024, "large_attrs_key": "_too_large"}
        assert b'name: "huge"' in board.fetch("plugin/graphs/graph", run="p/a", **limits)


def test_other_files_are_published_and_hosts_kept_apart(world, server):
    trace = "plugins/profile/now/worker.xplane.pb"
    for host in ("one", "two"):
        write(world.work / host / trace, host.encode())
        write(world.work / f"{host}.log", b"started")
        trainer = world.trainer(f'key="a", logs_path="{host}"')
        trainer.do(f'exp.log_file("{host}.log")')
        published = server.export / f"p/a/{host}.log"
        wait_until(published.exists)
        append(world.work / f"{host}.log", b", ended")
        trainer.exit()
    expected = {trace: b"one", trace.replace("worker", f"{os.uname().nodename}.worker"): b"two"}
    expected |= {"one.log": b"started, ended", "two.log": b"started, ended"}
    eventually(lambda: files_in(server.export / "p/a"), expected)
    assert checked_out(world) == expected


def test_a_projector_config_names_only_tensors_that_have_arrived(world, server, watcher, logs):
    config = b'embeddings {\n  tensor_name: "e"\n  tensor_path: "0/tensors.tsv"\n}\n'
    published = server.export / "p/a/projector_config.pbtxt"
    write(logs / "projector_config.pbtxt", config)
    wait_until(published.exists)
    assert published.read_bytes() == b""
    write(logs / "0/tensors.tsv", b"1\t2\n3\t4\n")
    eventually(published.read_bytes, config)
    board = world.board(server.export, "rust")
    eventually(lambda: board.get("plugin/projector/runs"), ["p/a"])


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_a_later_runs_files_do_not_join_an_offline_one(world, server, ending):
    script = """
        import tensorboardX
        trackd.init("{0}", logs_path="tb")
        with tensorboardX.SummaryWriter("tb/{0}") as writer:
            writer.add_scalar("loss", 1, 0)
        {1}
    """
    for name in ("a", "later"):
        world.python(script.format(name, ending), TRACKD_OFFLINE=1)
    world.track("sync")
    assert [series["mode"] for series in world.show("a")["series"]] == ["a"]


def test_nothing_that_one_client_sends_breaks_the_view_of_others(world, server, boards, logs):
    def plugin(name, content):
        return SummaryMetadata(plugin_data={"plugin_name": name, "content": content})

    text = TensorProto(dtype=7, string_val=[b"text"])
    no_sound = TensorProto(dtype=7, tensor_shape={"dim": [{"size": 1}, {"size": 0}]})
    poison = [
        record(b"\xff not an event"),
        record(b"\x2a\x05\x0a\x03\x0a\x01\xff"),  # A tag that is not UTF-8.
        event(meta_graph_def=b"\xff"),
        value(tag="h", histo=HistogramProto(bucket=[1, 1, 1])),
        value(tag="s", tensor=no_sound, metadata=plugin("audio", b"")),
        value(tag="t", tensor=text, metadata=plugin("text", b"\xff")),
        value(tag="_hparams_/session_start_info", metadata=plugin("hparams", b"\xff")),
        value(time=float("nan"), tag="loss", simple_value=1),
        value(step=1, tag="loss", tensor=text, metadata=plugin("text", b"")),
    ]
    write(logs / "x.tfevents/tfevents", header() + b"".join(poison) + scalars([2], 1))
    write(logs / "garbage.tfevents", b"garbage" * 100)
    write(logs / "train", b"a file in a folder's place")
    write(logs / "projector_config.pbtxt", b"embeddings { tensor_path: 'ragged' }")
    write(logs / "ragged", b"1\t2\nthree\n")
    write(logs / "broken/projector_config.pbtxt", b"embeddings {")
    world.python("""
        exp = trackd.init("../../tfevents", project="..", logs_path="tb")
        exp.flush()
        for mode in ("train", "a.tfevents", "rank-1", "m" * 300):
            exp.log({"x": 1}, mode=mode)
    """)
    hostile = "_../_.._.._tf-events"
    for board in boards:
        eventually(lambda b=board: b.curve(f"{hostile}/x.%74fevents", "loss"), flat([0, 2], 1))
        eventually(lambda b=board: b.curve(f"{hostile}/train", "x"), [(0, 1)])

    world.python('trackd.init("good", params={"lr": 1}).log({"x": 1})')
    for board in boards:
        eventually(lambda b=board: b.curve("p/good", "x"), [(0, 1)])
        eventually(lambda b=board: list(b.hparams() or {}), ["p/good"])
        assert board.tags("text") == [(f"{hostile}/x.%74fevents", "loss (2)")]
        assert board.get("plugin/projector/runs") == board.tags("histograms") == []
    assert sorted(os.listdir(server.export)) == [".trackd", "_..", "p"]


def test_a_sync_that_cannot_see_the_log_folder_keeps_the_run(world, server, logs):
    write(logs / "tfevents", header() + scalars([0], 1))
    done = world.python('trackd.init("a", logs_path="tb").log_file("typo")', TRACKD_OFFLINE=1)
    assert '"typo", but that file does not exist' in done.stderr
    logs.rename(world.work / "away")
    assert f"log folder {logs} is missing" in world.track("sync", code=1).stderr
    (world.work / "away").rename(logs)
    world.track("sync")
    assert world.curve("a", "loss") == [(0, 1)]


def test_what_an_open_writer_holds_back_is_sent_at_the_end(world, server):
    world.python("""
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer import event_file_writer, record_writer
        os.mkdir("tb")
        file = record_writer.RecordWriter(open("tb/events.out.tfevents.1", "wb"))
        writer = event_file_writer._AsyncWriter(file)
        with trackd.init("a", logs_path="tb"):
            for step in range(5):
                event = Event(wall_time=1, step=step)
                event.summary.value.add(tag="x", simple_value=1)
                writer.write(event.SerializeToString())
        os._exit(0)
    """)
    assert world.curve("a", "x") == flat(range(5), 1)
