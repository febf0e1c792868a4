"""Groups, definitions of metrics, summary values and aliases, as users meet them."""

import re
import statistics
from xml.etree import ElementTree

import matplotlib
import pytest

import trackd

pytestmark = pytest.mark.conformance

# The loss falls to `lr + seed` at step 2, and rises again.
SWEEP = """
    for lr in (1, 10):
        for seed in range(3):
            name, params = f"s{lr}-{seed}", {"lr": lr, "seed": seed}
            with trackd.init(name, group=f"g<{lr}>", params=params, system_metrics=False) as exp:
                exp.define_metric("*", x="tokens")
                exp.define_metric("loss", goal="minimize")
                for step in range(4):
                    exp.log({"loss": lr + seed + abs(step - 2), "tokens": 100 * step}, step)
                exp.update(summary={"test": {"acc": seed / 4}})
"""


@pytest.fixture
def sweep(world, server):
    world.python(SWEEP)
    return world


def test_seeds_become_one_band_over_the_declared_axis(sweep):
    lines = {line["label"]: line for line in sweep.json("plot", "loss", "--group-by", "group")}
    members = [e["id"] for e in sweep.json("ls", "-f", "group = 'g<1>'")]
    assert lines["g<1>"] == {
        "label": "g<1>",
        "experiments": members,
        "mode": "",
        "x": [0, 100, 200, 300],
        "mean": [4, 3, 2, 3],
        "min": [3, 2, 1, 2],
        "max": [5, 4, 3, 4],
        "std": [1] * 4,
        "count": [3] * 4,
        "nonfinite_x": [],
    }
    assert [
        line["label"] for line in sweep.json("plot", "loss", "-g", "lr,seed", "-f", "seed = 2")
    ] == ["lr=10, seed=2", "lr=1, seed=2"]
    assert sweep.json("plot", "loss", "s1-0", "--x", "step")[0]["x"] == [0, 1, 2, 3]
    assert sweep.json("plot", "tokens", "s1-0")[0]["x"] == [0, 1, 2, 3]
    assert "3 ± 1 at tokens 300; 3 experiments" in sweep.track("plot", "loss", "-g", "group").stdout
    assert 'did you mean "seed"' in sweep.track("plot", "loss", "-g", "sed", code=2).stderr

    experiments = sweep.connect().experiments("lr = 1")
    frame = experiments.chart("loss", group_by="group")
    assert frame.drop(columns="mode").to_dict("list") == {"label": ["g<1>"] * 4} | {
        name: lines["g<1>"][name] for name in ("x", "mean", "min", "max", "std", "count")
    }
    matplotlib.use("Agg")
    ax = experiments.plot("loss", group_by="lr")
    (band,) = ax.collections
    assert (list(ax.lines[0].get_ydata()), ax.get_xlabel()) == ([4, 3, 2, 3], "tokens")
    assert {y for x, y in band.get_paths()[0].vertices if x == 200} == {1, 3}
    with pytest.raises(trackd.Error, match='"token"'):
        experiments.chart("loss", x="token")


def test_a_figure_has_the_lines_and_users_text_as_text(sweep):
    sweep.track("plot", "loss", "-g", "group", "--log", "-o", "loss.svg")
    figure = ElementTree.parse(sweep.work / "loss.svg")
    texts = [text.text for text in figure.findall(".//{*}text")]
    assert {"g<1> (n = 3)", "g<10> (n = 3)", "tokens", "loss", "100", "10"} <= set(texts)
    assert len(figure.findall(".//{*}polygon")) == 2
    assert ".svg" in sweep.track("plot", "loss", "-o", "loss.png", code=2).stderr


def test_tables_show_best_values_and_groups_their_spread(sweep):
    groups = {group["label"]: group for group in sweep.json("ls", "--group-by", "group")}
    assert groups["g<10>"]["count"] == 3
    assert groups["g<10>"]["metrics"]["loss"] == {
        "mean": 12,
        "std": 1,
        "min": 11,
        "max": 13,
        "count": 3,
    }
    assert groups["g<1>"]["metrics"]["test/acc"]["std"] == statistics.stdev([0, 0.25, 0.5])
    assert re.search(r"loss\.min.*\nlr=10 +3 +11 ± 1 ", sweep.track("ls", "-g", "lr").stdout)
    assert "lr=10,loss,3,12.0,1.0,11.0,13.0" in sweep.track("ls", "-g", "lr", "--csv").stdout
    assert '"nothing"' in sweep.track("ls", "-g", "nothing", code=2).stderr

    header, first, *_ = (line.split() for line in sweep.track("ls").stdout.splitlines())
    assert (first[header.index("loss.min")], first[header.index("GROUP")]) == ("12", "g<10>")
    stored = sweep.connect().experiment("s1-0")
    assert (stored.group, stored.metrics["loss"], stored.metric("loss", "best")) == ("g<1>", 2, 1)
    assert "loss.min" in sweep.connect().experiments()._repr_html_()


def test_a_summary_value_is_a_metric_without_a_curve(sweep):
    assert [e["name"] for e in sweep.json("ls", "-f", "test/acc > 0.3", "-s", "lr")] == [
        "s1-2",
        "s10-2",
    ]
    stored = sweep.connect().experiment("s1-0")
    stored.update(summary={"test/acc": 0.9, "loss": 0.5}, group="best")
    assert (stored.metrics["test/acc"], stored.metrics["loss"], stored.step) == (0.9, 0.5, 3)
    assert (stored.curves("test/acc"), len(stored.scalars("loss")), stored.group) == ([], 4, "best")
    sweep.track("edit", "s1-0", "--summary", "human=7", "--group", "")
    assert re.search(r"Summary\n +human +7\n", sweep.track("show", "s1-0").stdout)
    assert sweep.show("s1-0")["group"] is None


def test_the_group_comes_from_the_environment_and_a_param_of_that_name_still_counts(world, server):
    world.python('trackd.init("a")', TRACKD_GROUP="night")
    world.python('trackd.init("b", params={"group": "night"})')
    assert [e["name"] for e in world.json("ls", "-f", "group = night")] == ["b", "a"]
    assert "the group" in world.python('trackd.init(group="g" * 201)', code=1).stderr


def test_a_wrong_definition_only_warns(world, server):
    done = world.python("""
        exp = trackd.init("a")
        exp.define_metric("loss", goal="lower")
        exp.define_metric("*/*", x="tokens")
        exp.update(summary={"": 1, "text": "good", "fine": 2})
    """)
    for words in ("the goal is 'lower'", "several stars", "is empty", "'text'"):
        assert words in done.stderr
    assert (world.show("a")["summary"], world.show("a")["definitions"]) == ({"fine": 2}, [])


def test_an_alias_has_a_history(world, server):
    ana, bob = (server.token(name, "write") for name in ("ana", "bob"))
    world.environment["TRACKD_TOKEN"] = ana
    for name in ("a", "b"):
        arguments = f'"s3://b/k", 7, by_reference=True, aliases="first-{name}"'
        world.python(f'trackd.init("{name}").checkpoint({arguments})')
    world.track("alias", "a", "prod")
    for _ in range(2):
        world.track("alias", "b", "prod", TRACKD_TOKEN=bob)

    def moves(*arguments):
        return [
            (m["alias"], m["experiment_name"], m["user"], m["removed"])
            for m in world.json("aliases", *arguments)
        ]

    assert moves() == [
        ("first-a", "a", "ana", False),
        ("first-b", "b", "ana", False),
        ("prod", "b", "bob", False),
    ]
    world.track("alias", "b", "prod", "--remove")
    assert moves("prod") == [
        ("prod", "b", "ana", True),
        ("prod", "b", "bob", False),
        ("prod", "a", "ana", False),
    ]
    assert moves()[-1] == ("prod", "a", "ana", False)
    assert re.search(r"removed from +p +b +7 ", world.track("aliases", "@prod").stdout)
    assert moves("-p", "other") == []
    world.track("aliases", "never", code=3)
    world.python("""
        client = trackd.connect()
        assert client.aliases()[-1].checkpoint_id == client.checkpoint("@prod").id
        assert [move.user for move in client.alias_history("prod")] == ["ana", "bob", "ana"]
    """)


def test_thousands_of_series_and_a_long_param_stay_readable(world, server):
    for first in range(2):
        world.python(
            """
            exp = trackd.init("a", params={"prompt": "words " * 5000})
            exp.log({f"m{n}": n + int(os.environ["FIRST"]) for n in range(20_100)})
        """,
            FIRST=first,
        )
    shown = world.track("show", "a").stdout
    assert "Scalars (60 of 20100; --all shows all)" in shown and len(shown) < 10_000
    assert len({series["tag"] for series in world.show("a")["series"]}) == 20_100
    listed = world.track("ls")
    assert len(listed.stdout) < 2000 and "20080 more" in listed.stderr
