"""Configs of every kind become nested params, the same on every run."""

import argparse
import collections
import dataclasses
import datetime
import decimal
import enum
import functools
import json
import math
import pathlib
import types
import typing
import uuid

import numpy
import pandas
import pytest

from trackd import _values
from trackd._params.encode import to_params


class Optimizer(enum.Enum):
    ADAM = "adam"
    SGD = 2


class Bits(enum.IntEnum):
    HALF = 16


class Mode(str, enum.Enum):
    TRAIN = "train"


class Size(typing.NamedTuple):
    width: int
    height: int


@dataclasses.dataclass
class Data:
    size: Size
    unset: int = dataclasses.field(init=False)


class Base:
    seed = 1
    lr = 0.5


class Plain(Base):
    lr = 0.1

    class adam:
        beta = 0.9

    def __init__(self):
        self.depth, self._private = 3, 4


class Slotted:
    __slots__ = ("lr", "unset")

    def __init__(self):
        self.lr = 0.1


class NetConfig:
    width = 8
    loss = json.dumps

    def save(self):
        pass

    def __repr__(self):
        return "a net"


class Cosine:
    def __init__(self, steps):
        self.steps, self.table = steps, list(range(1000))

    def __call__(self):
        pass


class Printed(Cosine):
    def __repr__(self):
        return f"Printed({object()}, {{'b', 'a'}})"


class Broken:
    def __repr__(self):
        raise RuntimeError("no text")


def stored(config):
    return {name: json.loads(text) for name, text in to_params(config).items()}


@pytest.fixture
def warned(capsys):
    """Gives the names of the params that warnings say are not stored."""
    _values._warned.clear()
    return lambda: [line.split("'")[1] for line in capsys.readouterr().err.splitlines()]


CONFIGS = [
    (argparse.Namespace(a=argparse.Namespace(b=1)), {"a": {"b": 1}}),
    (types.SimpleNamespace(a=1), {"a": 1}),
    (collections.ChainMap({"a": 1}, {"b": 2}), {"a": 1, "b": 2}),
    (Data(Size(1, 2)), {"size": {"width": 1, "height": 2}, "unset": None}),
    (Plain(), {"seed": 1, "lr": 0.1, "adam": {"beta": 0.9}, "depth": 3}),
    (Base, {"seed": 1, "lr": 0.5}),
    (Slotted(), {"lr": 0.1}),
    (NetConfig(), {"width": 8, "loss": "json.dumps"}),
    (pandas.Series({"lr": 0.1}), {"lr": 0.1}),
    (
        {1: "a", "1": "b", None: "c", Mode.TRAIN: "d", int: "e", frozenset("yx"): "f"},
        {"1": "a", "1 (2)": "b", "None": "c", "train": "d", "int": "e", "{x, y}": "f"},
    ),
]


@pytest.mark.parametrize(("config", "expected"), CONFIGS)
def test_a_config_is_the_same_by_itself_and_nested(config, expected, warned):
    assert stored(config) == expected
    assert stored({"in": [config]}) == {"in": [expected]}
    assert warned() == []


VALUES = [
    ([Optimizer.ADAM, Optimizer.SGD, Bits.HALF, Mode.TRAIN], ["adam", "SGD", 16, "train"]),
    ({10, 9, "b", "a"}, [9, 10, "a", "b"]),
    (collections.deque([1]), [1]),
    ({"a": 1}.keys(), ["a"]),
    (pathlib.Path("/a/b"), "/a/b"),
    (b"raw\xff", "raw\\xff"),
    ("at 0x7f0000000000", "at 0x7f0000000000"),
    (decimal.Decimal("0.25"), 0.25),
    (datetime.date(2030, 1, 31), "2030-01-31"),
    (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
    (range(10**12), "range(0, 1000000000000)"),
    ([numpy.float32, numpy.dtype("int8"), list[int]], ["numpy.float32", "int8", "list[int]"]),
    ([numpy.float32(0.1), numpy.longdouble(2), numpy.True_], [0.1, 2, True]),
    (numpy.array([[0.1, math.nan]], "float32"), [[0.1, "NaN"]]),
    (pandas.Series([1, 2]), [1, 2]),
    ([math.sqrt, math, lambda: 1], ["math.sqrt", "math", "test_params.<lambda>"]),
    ([Cosine, Cosine(1).__call__], ["test_params.Cosine", "test_params.Cosine.__call__"]),
    (functools.partial(max, 1, default=2), {"_target_": "max", "_args_": [1], "default": 2}),
    (Cosine(5), {"_target_": "test_params.Cosine", "steps": 5}),
    (Printed(5), "Printed(<object object>, {'a', 'b'})"),
    (object(), "object"),
]


@pytest.mark.parametrize(("value", "expected"), VALUES)
def test_values(value, expected, warned):
    assert stored({"x": value}) == {"x": expected}
    assert warned() == []


def test_a_module_gives_its_settings_and_an_iterator_is_not_used_up():
    module, batches = types.ModuleType("settings"), iter([1])
    vars(module).update(lr=0.1, math=math, helper=len, batches=batches)
    assert stored(module) == {"lr": 0.1, "batches": "list_iterator"}
    assert list(batches) == [1]


@pytest.mark.parametrize("wrong", [[1], "config.yaml", pathlib.Path("config.yaml"), stored, 3])
def test_what_has_no_members_is_refused(wrong):
    with pytest.raises(TypeError, match="params must be a dict"):
        to_params(wrong)


def test_a_bad_value_costs_only_itself(exp, warned):
    inner = {"lr": 0.1, "broken": Broken(), "list": [1, Broken(), "x" * 10**6, 4]}
    inner |= {"text": "x" * 10**6, "array": numpy.broadcast_to(1, (10**6, 10**6)), "itself": inner}
    inner |= {"vocabulary": {str(number): number for number in range(50_000)}}
    exp.update({"a": {"b": inner}, "seed": 1})
    kept = {"lr": 0.1, "list": [1, None, None, 4]}
    assert exp.stored().params == {"a": {"b": kept}, "seed": 1}
    lost = ["array", "broken", "itself", "list.1", "list.2", "text", "vocabulary"]
    assert sorted(warned()) == [f"a.b.{name}" for name in lost]


def test_what_is_too_deep_is_cut_off_where_the_server_would_refuse_it(exp, warned):
    deep = {}
    for _ in range(5000):
        deep = {"n": 1, "in": deep}
    exp.update({"deep": deep})
    assert exp.stored().params["deep"]["in"]["n"] == 1
    assert len(warned()) == 1


def test_two_processes_store_the_same(world, server):
    script = """
        import functools, threading
        class Schedule:
            def __init__(self):
                self.warm_up, self.lock = lambda step: step, threading.Lock()
        params = {"layers": set("abcdefgh"), "schedule": Schedule(), "data": (n for n in "a")}
        trackd.init(key="a", params=params | {"make": functools.partial(Schedule, {"x", "y", "z"})})
    """
    assert [world.python(script, PYTHONHASHSEED=seed).stderr for seed in (1, 2)] == ["", ""]
    assert "0x" not in str(world.show("a")["params"])


@pytest.mark.heavy
def test_configs_of_libraries(world, train):
    done = train("""
        import attrs, functools, jsonargparse, ml_collections, omegaconf, pydantic, pydantic.v1
        import torch, transformers
        from absl import app, flags

        def model_of(library):
            class Adam(library.BaseModel):
                lr: float = 0.1
                hidden: library.SecretStr = library.SecretStr("hunter2")
            class Model(library.BaseModel):
                adam: Adam = Adam()
            return Model()

        @attrs.define
        class Adam:
            lr: float = 0.1

        collection = ml_collections.ConfigDict({"adam": {"lr": 0.1}})
        collection.twice = collection.adam.get_ref("lr") * 2
        collection.needed = ml_collections.config_dict.required_placeholder(int)
        parser = jsonargparse.ArgumentParser()
        parser.add_argument("--adam.lr", default=0.1)
        flags.DEFINE_float("lr", 0.1, "", short_name="l")
        configs = {
            "pydantic": model_of(pydantic),
            "pydantic1": model_of(pydantic.v1),
            "attrs": attrs.make_class("Run", ["adam"])(Adam()),
            "omegaconf": omegaconf.OmegaConf.create(
                {"adam": {"lr": "${lr}", "decay": "???"}, "lr": 0.1,
                 "all": ["${no}", "???", {"a": 1}]}),
            "collection": collection,
            "jsonargparse": parser.parse_args([]),
            "absl": flags.FLAGS,
            "bert": transformers.BertConfig(hidden_size=24, extra=1),
            "arguments": transformers.TrainingArguments("out", hub_token="hunter2", use_cpu=True),
            "torch": {"type": torch.bfloat16, "on": torch.device("cpu"), "lr": torch.tensor(0.1),
                      "make": functools.partial(torch.optim.SGD, lr=0.1), "act": torch.relu,
                      "layer": torch.nn.ReLU(), "shape": torch.Size([2])},
        }
        for name, config in configs.items():
            trackd.init(name, params=config, system_metrics=False).finish(timeout=0)
        trackd.init("nested", params=configs)
    """)
    assert "trackd:" not in done.stderr
    params = {e.name: e.params for e in world.connect().experiments()}
    assert params.pop("nested") == params
    assert "hunter2" not in str(params)
    found = {e.name for e in world.connect().experiments("adam.lr = 0.1")}
    assert found == {"pydantic", "pydantic1", "attrs", "omegaconf", "collection", "jsonargparse"}
    assert params["omegaconf"]["adam"]["decay"] == "???"
    assert params["omegaconf"]["all"] == ["${no}", "???", {"a": 1}]
    assert params["collection"] == {"adam": {"lr": 0.1}, "twice": 0.2, "needed": None}
    assert params["absl"] == {"lr": 0.1}
    assert (params["bert"]["hidden_size"], params["bert"]["extra"]) == (24, 1)
    assert params["arguments"]["lr_scheduler_type"] == "linear"
    assert params["torch"] == {
        "type": "torch.bfloat16",
        "on": "cpu",
        "lr": 0.1,
        "make": {"_target_": "torch.optim.sgd.SGD", "lr": 0.1},
        "act": "torch.relu",
        "layer": "ReLU()",
        "shape": [2],
    }
