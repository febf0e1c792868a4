"""Experiment tracking that never slows, breaks or hangs training.

import trackd

exp = trackd.init(name="resnet", params={"lr": 0.1})
exp.log({"loss": 0.3}, step=10, mode="train")
exp.checkpoint("model.pt", step=10, metrics={"acc": 0.9})

trackd.connect().experiment("resnet").scalars("loss", mode="train")
"""

from trackd._checkpoint import StoredCheckpoint
from trackd._client import Client, Experiments, connect
from trackd._errors import Error, NotFoundError, UnavailableError
from trackd._experiment import Experiment, init
from trackd._native import VERSION, SetupError
from trackd._series import Series
from trackd._stored import StoredExperiment

__all__ = [
    "Client",
    "Error",
    "Experiment",
    "Experiments",
    "NotFoundError",
    "Series",
    "SetupError",
    "StoredCheckpoint",
    "StoredExperiment",
    "UnavailableError",
    "connect",
    "init",
]
__version__ = VERSION
