import pytest

from harness.world import World


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("filters"))
    world.serve()
    world.python("""
        a = trackd.init("a", params={"lr": 0.1, "net": {"depth": 3}, "wd": None})
        a.log({"val/f1-score": 0.95, "loss": 0.5}, mode="eval")
        a.log({"loss": 0.7}, mode="eval")
        trackd.init("007", params={"lr": 1, "net.depth": 4, "amp": True}).fail()
        trackd.init("it's", key="k").log({"loss": float("nan")})
    """)
    yield world
    world.close()


def test_filters_choose(three):
    for text, names in {
        'params.lr < 0.5 and metrics."val/f1-score" > 0.9': ["a"],
        "lr=0.1": ["a"],
        "lr = 1.0": ["007"],
        "net.depth in (3, 4)": ["007", "a"],
        "name = 007 or key = k": ["007", "it's"],
        "name = 7": [],
        'name not in [a, "it\'s"]': ["007"],
        "name ~ 'i*'": ["it's"],
        "not (status = finished and lr exists)": ["007", "it's"],
        "wd = null or amp = true and lr > 5": ["a"],
        "loss<1": ["a"],
        "metrics.eval/loss.min = 0.5 and loss.max = 0.7": ["a"],
        "created > 2d and created > 2020-01-31 and host exists": ["007", "a", "it's"],
        "created < 1h": [],
    }.items():
        assert sorted(e["name"] for e in three.json("ls", "-f", text)) == names, text
    assert [e["name"] for e in three.json("ls", "-f", "lr>0", "-f", "lr<1")] == ["a"]


def test_a_mistake_is_pointed_at(three):
    for text, message in {
        "lr => 1": 'in exists where it has "=> 1"',
        "(lr > 1": "needs `)` at its end",
        "lr > 1 amp": 'needs `and` or `or` where it has "amp"',
        "name = 'a": "a closing quote",
        "created > yesterday": "an age such as 2d",
        "(" * 1000: "levels of nesting",
    }.items():
        assert message in three.track("ls", "-f", text, code=1).stderr
