"""Settings, logs and metrics of the server."""

import json
import re
import sys
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import BIN, api, eventually, wait_until


def start(world, *flags, code=0, **settings):
    return world.run([BIN / "trackd", "--exit-when-idle", "0.01", *flags], code, settings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_flag_beats_a_variable_which_beats_the_file(world, encoding):
    config = world.folder / "server.toml"
    lines = [
        'data = "by-file"',
        'listen = "127.0.0.1:0"',
        "export_recent = 5",
        "lease = 2.5",
        "export-system = true",
        'export-filter = ["a = 1", "b = 2"]',
    ]
    config.write_bytes("\r\n".join(lines).encode(encoding))
    assert f"{world.folder}/by-file/export" in start(world, "--config", config).stdout
    settings = {"TRACKD_CONFIG": config, "TRACKD_DATA": "by-variable"}
    assert "work/by-variable/export" in start(world, **settings).stdout
    assert "work/by-flag/export" in start(world, "--data", "by-flag", **settings).stdout
    assert "nothing is damaged" in world.run([BIN / "trackd", "check", "--config", config]).stdout


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('data = "d"\nlisen = "x"', 'line 2: "lisen" is not a setting; did you mean "listen"'),
        ("data = /srv", "needs quotes"),
        ('[server]\ndata = "d"', "remove the heading"),
        ('data = "d"\nlease = "long"', 'gives lease the value "long"'),
        ('data = "d"\nlog-format = "xml"', "logfmt or json"),
        ("", "give the data folder"),
    ],
)
def test_a_mistake_in_the_file_is_named(world, text, remedy):
    (world.work / "c.toml").write_text(text)
    assert remedy in start(world, "--config", "c.toml", "--listen", "127.0.0.1:0", code=1).stderr


def test_logs_are_structured(world):
    server = world.serve("--log-format", "json")
    world.python("trackd.init('a')")
    world.environment["TRACKD_TOKEN"] = server.token('a "b"\n', "write")
    world.track("rm", "a")
    world.track("gc", code=5)
    server.stop()
    events = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert [(e["level"], e["event"], e.get("call")) for e in events] == [
        ("info", "started", None),
        ("info", "call", "SetTrashed"),
        ("warning", "call refused", "CollectGarbage"),
        ("info", "stopping", None),
    ]
    assert events[1]["token"] == 'a "b"\\x0A'


@pytest.mark.sanitized
def test_metrics_tell_of_ingest_export_disk_and_errors(world):
    server = world.serve("--metrics", "127.0.0.1:0")
    address = re.search(r"metrics=(\S+)", server.log.read_text())[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def read(name, **labels):
        with opener.open(f"http://{address}/metrics") as response:
            families = text_string_to_metric_families(response.read().decode())
        samples = (s for family in families for s in family.samples if s.name == f"trackd_{name}")
        return sum(s.value for s in samples if labels.items() <= s.labels.items())

    trainer = world.trainer("'a'")
    trainer.do("for _ in range(50): exp.log({'x': 1, 'y': 2})\nexp.flush()")
    world.track("show", "nothing", code=3)
    assert (read("received_points_total"), read("running_writers")) == (100, 1)
    assert read("received_bytes_total", call="AppendPoints") > 1000
    assert read("calls_total", call="FindExperiment", code="NOT_FOUND") == 1
    assert read("call_duration_seconds_count", call="OpenWriter") == 1
    assert 0 < read("database_bytes") < read("disk_free_bytes") <= read("disk_size_bytes")
    wait_until(lambda: list(server.export.glob("p/a/*tfevents*")))
    eventually(lambda: read("export_lag_seconds"), 0)

    # It stays away for some seconds before it is rebuilt.
    (server.export / "p").rename(world.folder / "gone")
    trainer.do("exp.log({'x': 1})")
    eventually(lambda: read("export_lag_seconds") > 1, True)
    eventually(lambda: read("export_lag_seconds"), 0)
    assert (
        "give another --metrics"
        in start(
            world, "--data", "d", "--listen", "127.0.0.1:0", "--metrics", address, code=1
        ).stderr
    )


def test_a_client_generated_from_the_protos_alone(world, server):
    api.protoc(f"--python_out={world.work}", f"--grpc_python_out={world.work}")
    # Or the installed package would come before the generated one.
    (world.work / "trackd" / "__init__.py").touch()
    script = """if True:
        import grpc, sys, time, uuid
        from trackd.v1 import model_pb2 as model, service_pb2 as api, service_pb2_grpc

        channel = grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)])
        stub, auth = service_pb2_grpc.TrackdStub(channel), [("authorization", "Bearer " + input())]
        writer = uuid.uuid4().hex
        experiment = model.Experiment(id=uuid.uuid4().hex, name="a", params={"lr": "0.1"})
        opening = api.OpenWriterRequest(experiment=experiment, writer={"id": writer})
        stub.OpenWriter(opening, metadata=auth)
        points = {"steps": [1, 2], "wall_times": [time.time()] * 2, "values": [0.5, 0.25]}
        series = [{"tag": "x", "points": points}]
        append = api.AppendPointsRequest(writer_id=writer, end=1, series=series)
        for _ in range(2):
            stub.AppendPoints(append, metadata=auth)
        end = api.EndWriterRequest(writer_id=writer, ending={"status": "STATUS_FINISHED"})
        stub.EndWriter(end, metadata=auth)
        read = api.ReadScalarsRequest(experiment_id=experiment.id, tag="x", all=True)
        print([list(piece.points.values) for piece in stub.ReadScalars(read, metadata=auth)])
    """
    token = world.environment["TRACKD_TOKEN"] = server.token("stranger", "write", "--project", "p")
    assert (
        world.run([sys.executable, "-c", script, server.address], input=token).stdout
        == "[[0.5, 0.25]]\n"
    )
    assert (world.status("a"), world.show("a")["params"]) == ("finished", {"lr": 0.1})
