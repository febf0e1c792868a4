import csv
import io
import re
import subprocess
import sys

import pytest

from harness import BIN, wait_until
from harness.events import write
from harness.world import World


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("terminal"))
    world.serve()
    for name, lr, line in (("base", 0.1, "x = 1"), ("=宽 run", 0.2, "x = 2")):
        write(world.work / "train.py", f"import os\n{line}\n".encode())
        world.python(f"""
            params = {{"lr": {lr}, "same": 5, "net": {{"name": "{name}"}}}}
            params |= {{f"wide_{{n}}": {lr} for n in range(20)}}
            exp = trackd.init("{name}", params=params, path=".")
            for step in range(50):
                exp.log({{"loss": {lr} * step}}, mode="train")
            {"import numpy" if lr > 0.1 else ""}
        """)
    yield world
    world.close()


def without_color(text):
    return re.sub(r"\x1b\[\d+m", "", text)


def test_ls_shows_what_differs_and_fits_the_terminal(pair):
    header = pair.track("ls").stdout.splitlines()[0].split()
    assert {"lr", "net.name", "wide_19", "train/loss"} <= set(header) and "same" not in header
    assert "same" in pair.track("ls", "--all").stdout
    assert pair.track("ls", "-c", "same,loss.min").stdout.split()[:4] == [
        "ID",
        "NAME",
        "same",
        "train/loss.min",
    ]

    shown = without_color(pair.on_terminal("ls", "-s", "wide_7", columns=72)).splitlines()
    assert max(len(line) + line.count("宽") for line in shown[:3]) <= 72
    assert "wide_7" in shown[0] and "do not fit" in shown[3]
    assert shown[1].index("finished") == shown[2].index("finished") + 1


def test_color_is_only_for_terminals_that_want_it(pair):
    for command in (["ls"], ["show", "base"], ["plot", "loss"], ["diff", "base", "=宽 run"]):
        assert "\x1b[" in pair.on_terminal(*command)
        assert "\x1b" not in pair.on_terminal(*command, NO_COLOR=1) + pair.track(*command).stdout


def test_csv_keeps_text_from_becoming_a_formula(pair):
    rows = list(csv.DictReader(io.StringIO(pair.track("ls", "--csv", "-s", "lr").stdout)))
    assert [row["name"] for row in rows] == ["base", "'=宽 run"]
    assert float(rows[0]["metrics.train/loss"]) == 0.1 * 49
    assert "\n" in rows[0]["command"]


def test_diff_names_params_metrics_packages_and_lines(pair):
    shown = pair.track("diff", "base", "=宽 run").stdout
    for pattern in (
        r"lr +0.1 +0.2",
        r"train/loss +4.9 +9.8",
        r"numpy +\(none\)",
        "-x = 1\n\\+x = 2",
    ):
        assert re.search(pattern, shown), pattern
    assert not re.search(r"^  same", shown, re.MULTILINE)
    assert pair.json("diff", "base", "=宽 run")["params"]["lr"] == ["0.1", "0.2"]
    assert "do not differ" in pair.track("diff", "base", "base").stderr


def test_plot_draws_each_curve_where_its_values_are(pair):
    lines = pair.track(
        "plot", "loss", "base", "=宽 run", "--width", 60, "--height", 13
    ).stdout.splitlines()
    assert lines[1].split()[0] == "9.8" and lines[1].endswith("o") and len(lines[1]) == 60
    assert lines[6].endswith("*") and len(lines[6]) == 60
    assert lines[13].split() == ["0", "10", "20", "30", "40"]
    assert lines[14].split()[:3] == ["*", "base", "(train)"]
    assert re.search("[\u2801-\u28ff]", pair.track("plot", "loss", "base").stdout)
    assert 'did you mean "loss"' in pair.track("plot", "los", "base", code=3).stderr


def test_mistyped_names_get_suggestions(pair):
    assert 'did you mean "checkout"' in pair.track("chekout", code=2).stderr
    assert 'did you mean "--filter"' in pair.track("ls", "--fitler", "x", code=2).stderr
    assert 'did you mean "base"' in pair.track("show", "bsae", code=3).stderr


def test_a_closed_pipe_ends_it_quietly(world, server):
    world.python('exp = trackd.init("a")\nfor _ in range(50_000): exp.log({"x": 1})')
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = world.spawn([BIN / "track", "scalars", "a", "x"], restore_signals=False, **streams)
    process.stdout.readline()
    process.stdout.close()
    assert process.stderr.read() == ""


def test_bash_completes_commands_options_and_names(pair):
    def complete(*words):
        script = (
            'eval "$(track completion bash)"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _track'
        )
        command = ["bash", "-c", script + '; printf "%s\\n" "${COMPREPLY[@]}"', "", "track", *words]
        return pair.run(command).stdout.split()

    assert complete("ch") == ["checkout"]
    assert complete("ls", "--fi") == ["--filter"]
    assert complete("show", "--project", "p", "b") == ["base"]
    assert complete("scalars", "base", "") == ["loss"]
    assert complete("import", "") == []


@pytest.mark.heavy
def test_fish_and_zsh_complete_too(pair):
    fish = 'track completion fish | source; complete -C "track show ba"'
    assert pair.run(["fish", "-c", fish], settings={"HOME": pair.folder}).stdout == "base\n"
    # compadd works only inside the line editor.
    zsh = 'compdef() {}; compadd() { print ${(P)2} }; eval "$(track completion zsh)"'
    zsh += "; words=(track show ba); CURRENT=3; _track"
    assert pair.run(["zsh", "-fc", zsh]).stdout == "base\n"


def test_ps_and_logs_follow_running_ranks(world, server):
    script = (
        r"import sys; print('\x1b]0;title\x07\x1b[1m' + sys.argv[1], flush=True); print(input())"
    )
    jobs = [
        world.spawn(
            [
                BIN / "track",
                "run",
                "--key",
                "a",
                "--",
                sys.executable,
                "-c",
                script,
                f"hello-{rank}",
            ],
            {"RANK": rank, "WORLD_SIZE": 2},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
        )
        for rank in range(2)
    ]
    wait_until(
        lambda: world.track("logs", "a", "--all-ranks", code=None).stdout.count("hello") == 2
    )
    assert [e["name"] for e in world.json("ps")] == ["a"]
    following = world.spawn(
        [BIN / "track", "logs", "a", "-f", "--rank", "1"], stdout=subprocess.PIPE
    )
    assert following.stdout.readline().endswith("hello-1\n")
    for rank, job in enumerate(jobs):
        job.communicate(f"bye-{rank}\n")
    assert following.stdout.read() == "bye-1\n" and following.wait() == 0
    assert world.json("ps") == []
    assert world.track("logs", "a", "--all-ranks", "-n", 1).stdout == "[0] bye-0\n[1] bye-1\n"
    shown = world.on_terminal("logs", "a")
    assert "\x1b[1mhello-0" in shown and "\x1b]" not in shown and "\x07" not in shown


def test_status_says_what_waits_and_what_is_wrong(world, server):
    assert "Nothing is wrong" in world.track("status").stdout
    write(world.work / "m", bytes(5000))
    world.python('trackd.init("a").checkpoint("m")', TRACKD_OFFLINE=1)
    shown = world.track("status", code=1).stdout
    assert f"{server.address} (from TRACKD_SERVER)" in shown and "track sync" in shown
    assert re.search(r"a +left behind +1 +4.9 KiB", shown)
    server.stop()
    assert "cannot reach" in world.track("status", code=4).stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_trackd_toml_sets_server_and_project_below_flags_and_environment(world, server, encoding):
    unset = {"TRACKD_SERVER": None, "TRACKD_PROJECT": None}
    own = f'server = "{server.address}"\r\nproject = "mine"\r\n'
    write(world.folder / "config/trackd/trackd.toml", own.encode(encoding))
    write(world.folder / "trackd.toml", 'project = "équipe"  # ours\r\n'.encode(encoding))
    world.python('trackd.init("a").finish(); assert trackd.connect().experiment("a")', **unset)
    assert [e["project"] for e in world.json("ls", **unset)] == ["équipe"]
    assert world.json("ls", TRACKD_SERVER=None) == world.json("ls", "-p", "mine", **unset) == []


def test_a_mistake_in_trackd_toml_is_named(world):
    for text, message in {
        "\nserver = host:1": "line 2",
        'sever = "a:1"': 'did you mean "server"',
        'server = "nowhere"': "trackd.toml",
        '[trackd]\nserver = "a:1"': "remove the heading",
    }.items():
        write(world.work / "trackd.toml", text.encode())
        assert message in world.track("ls", code=2).stderr
        assert message in world.python("trackd.init()", code=1).stderr
