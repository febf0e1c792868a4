"""Secrets reach neither the spool nor the server. secrets_test.cc has what counts as one."""

import json
import sys
import textwrap

from harness import BIN, files_in

# Every secret here has this in it.
MARK = "s3cr3t"

TRAIN = f"""
    import os, sys, trackd
    mark = "{MARK[:3]}" + "{MARK[3:]}"
    db = {{"password": f"p-{{mark}}", "user": "ana"}}
    params = {{"db": db, "copy": db["password"], "max_tokens": 5, "eos_token": "</s>"}}
    exp = trackd.init("a", params=params, notes=f"with {{db['password']}}")
    print(sys.argv[1:], db, os.environ["HUB_TOKEN"], "training on 1234 items")
    for character in db["password"] + "\\n":
        sys.stdout.write(character)
        sys.stdout.flush()
    exp.update(params={{"api_key": f"k-{{mark}}"}})
    print(f"k-{{mark}}")
    exp.log_text("config", str(db))
    exp.checkpoint(f"https://u:c-{{mark}}@host/m", step=1, by_reference=True)
    raise ValueError(f"wrong password p-{{mark}}")
"""
ARGUMENTS = (
    *("--hub-token", f"t-{MARK}", f"--url=redis://:u-{MARK}@host", f"wandb.key=w-{MARK}"),
    *("--password", "training", "--secret=1234", "--max-tokens", "512"),
)


def holders_of_secrets(folder):
    return [name for name, data in files_in(folder).items() if MARK.encode() in data]


def check_training(world, launcher=(), arguments=()):
    (world.work / "train.py").write_text(textwrap.dedent(TRAIN))
    settings = {"TRACKD_OFFLINE": 1, "HUB_TOKEN": f"e-{MARK}"}
    done = world.run([*launcher, sys.executable, "train.py", *arguments, *ARGUMENTS], 1, settings)
    assert f"\np-{MARK}\n" in done.stdout
    assert holders_of_secrets(world.spool) == []

    world.track("sync")
    shown = world.show("a")
    assert shown["params"] == {
        "db": {"password": "********", "user": "ana"},
        "copy": "********",
        "api_key": "********",
        "max_tokens": 5,
        "eos_token": "</s>",
    }
    assert shown["command"].endswith(" '--secret=****' --max-tokens 512")
    assert shown["checkpoints"][0]["external_uri"] == "https://u:********@host/m"
    assert "training on 1234 items\n********\n********\n" in world.track("logs", "a").stdout


def test_in_a_python_program(world, server):
    # Only a param tells that this argument is a secret.
    check_training(world, arguments=("-p", f"p-{MARK}"))


def test_under_track_run_which_learns_of_the_programs_params(world, server):
    check_training(world, launcher=(BIN / "track", "run", "--name", "a", "--"))


def test_one_that_the_other_stream_cuts_in_two(world, server):
    script = """
        printf %s "${2%t}"; until "$3" logs a 2>&1 | grep -q waits; do echo waits >&2; done; echo t
    """
    words = ("sh", "-c", script, "sh", "--password", f"p-{MARK}", BIN / "track")
    assert world.track("run", "--name", "a", "--", *words).stdout == f"p-{MARK}\n"
    assert world.track("logs", "a").stdout.replace("waits\n", "") == "********\n"


def test_in_later_edits_and_imports(world, server):
    world.python(
        f"""
        exp = trackd.init("a", console=False)
        exp.stored().update(params={{"db": {{"password": "{MARK}"}}}})
    """.replace(MARK, f'{MARK[:3]}" "{MARK[3:]}')
    )
    world.track("edit", "a", "--param", f"api_key={MARK}", "--notes", f"ftp://u:{MARK}@host")

    described = {
        "id": "a" * 64,
        "created": "2030-01-31T12:00:00Z",
        "command": f"train.py --token {MARK} --lr 1",
        "params": {"token": MARK},
    }
    folder = world.work / ".keepsake/metadata/experiments"
    folder.mkdir(parents=True)
    (folder / f"{described['id']}.json").write_text(json.dumps(described))
    world.track("import", ".")

    assert world.show("a")["params"] == {"db": {"password": "******"}, "api_key": "******"}
    assert world.show("aaaaaaa")["command"] == "train.py --token ****** --lr 1"
    world.track("export", "out")
    assert holders_of_secrets(world.work / "out") == []
