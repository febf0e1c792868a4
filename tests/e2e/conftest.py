import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import ROOT  # noqa: E402
from harness.board import LOADERS  # noqa: E402
from harness.network import Relay  # noqa: E402
from harness.world import World  # noqa: E402


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.close()


@pytest.fixture
def server(world):
    return world.serve()


@pytest.fixture
def boards(world, server):
    """A TensorBoard with each loader on the server's export, started before any training."""
    return [world.board(server.export, loader) for loader in LOADERS]


@pytest.fixture
def relay(server):
    relay = Relay(server.address)
    yield relay
    relay.close()


@pytest.fixture
def torch_bin(world):
    """The programs of an environment with PyTorch, in which trackd can be imported."""
    world.environment["PYTHONPATH"] = str(ROOT / "build" / "python")
    return Path(os.environ["TRACKD_TEST_TORCH"]) / "bin"
