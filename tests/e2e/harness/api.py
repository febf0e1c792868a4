"""The API as a stranger has it: generated from proto/ alone."""

import functools
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from harness import ROOT

NO_PROXY = [("grpc.enable_http_proxy", 0)]


def protoc(*flags):
    sources = [path.relative_to(ROOT / "proto") for path in (ROOT / "proto/trackd/v1").iterdir()]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "-I.", *flags, *sources],
        cwd=ROOT / "proto",
        check=True,
    )


@functools.cache
def methods():
    """The service's calls, by name."""
    with tempfile.TemporaryDirectory() as folder:
        protoc(f"--descriptor_set_out={folder}/all", "--include_imports")
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "all").read_bytes())
    pool = descriptor_pool.DescriptorPool()
    for file in files.file:
        pool.Add(file)
    return pool.FindServiceByName("trackd.v1.Trackd").methods_by_name


def request_class(name):
    return message_factory.GetMessageClass(methods()[name].input_type)


def call(address, name, /, token=None, **fields):
    """Gives the name of the status code, and the first response or the error's text."""
    request = request_class(name)
    response = message_factory.GetMessageClass(methods()[name].output_type)
    metadata = [] if token is None else [("authorization", f"Bearer {token}")]
    with grpc.insecure_channel(
        address, [*NO_PROXY, ("grpc.max_receive_message_length", -1)]
    ) as channel:
        send = channel.unary_stream(
            f"/trackd.v1.Trackd/{name}", request.SerializeToString, response.FromString
        )
        try:
            return "OK", next(send(request(**fields), metadata=metadata))
        except grpc.RpcError as error:
            return error.code().name, error.details()


def open_writer(address, name):
    """Gives the id of the writer of a new experiment."""
    writer = uuid.uuid4().hex
    experiment = {"id": uuid.uuid4().hex, "project": "p", "name": name}
    code, answer = call(address, "OpenWriter", experiment=experiment, writer={"id": writer})
    assert code == "OK", answer
    return writer
