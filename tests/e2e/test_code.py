import os
import platform
import random
import subprocess

import numpy
import pytest

from harness import files_in
from harness.events import write


def git(world, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    return world.run(["git", *identity, *arguments]).stdout


def fill(folder, files):
    for name, content in files.items():
        write(folder / name, content.encode() if isinstance(content, str) else content)


def snapshot(world, init='path="."', **settings):
    """The files of a new experiment's code, and what init said."""
    done = world.python(f"print(trackd.init({init}).id)", **settings)
    back = world.new_path("back")
    world.track("checkout", done.stdout.strip(), "-o", back)
    return files_in(back), done.stderr


def test_the_snapshot_leaves_out_what_is_no_code(world, server):
    kept = {"train.py": "1", "lib/net.py": "2", "data/keep.csv": "3", ".env.example": "4"}
    rules = {".gitignore": "data/*\n*.tmp\n!.env\n", "lib/.gitignore": "/generated.py\n"}
    rules[".trackdignore"] = "notes/\n!data/keep.csv\n!.env.example\n"
    left_out = ["data/big.csv", "lib/a.tmp", "lib/generated.py", "notes/x", "tb/other.txt", ".env"]
    left_out += ["env/pyvenv.cfg", "env/x.py", "conda/conda-meta/x", "lib/__pycache__/x.pyc"]
    left_out += ["deploy/id_rsa", "tls.pem", ".aws/config", "store/metadata.db", "store/packs/x"]
    fill(world.work, kept | rules | dict.fromkeys(left_out, "no"))
    files, said = snapshot(world, 'path=".", logs_path="tb"', TRACKD_SPOOL=world.work / "spool")
    assert sorted(files) == sorted(kept | rules)
    assert said == ""


def test_secrets_stay_out_of_a_list_of_what_to_take_and_of_a_whole_checkpoint(world, server):
    fill(
        world.work,
        {".trackdignore": "*\n!*.json\n", "a.json": "", "kaggle.json": "", ".git/HEAD": ""},
    )
    assert list(snapshot(world)[0]) == ["a.json"]
    assert "kaggle.json" in world.python('trackd.init("a").checkpoint(".")').stderr
    assert world.connect().checkpoint("a").files() == [".trackdignore", "a.json"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_ignore_file_from_a_windows_editor_works(world, server, encoding):
    fill(world.work, {".trackdignore": "ü.txt\r\nb/\r\n".encode(encoding), "ü.txt": "", "b/c": ""})
    assert list(snapshot(world)[0]) == [".trackdignore"]


@pytest.mark.parametrize("seed", range(4))
def test_gitignore_means_what_it_means_to_git(world, server, seed):
    dice = random.Random(seed)
    names = ["a", "b", "ab", "a.c", "b c", "#d", "!e"]
    parts = [*names[:5], "\\#d", "\\!e", "*", "**", "a*", "?", "[ab]", "[!a]*", "*.c"]
    git(world, "init", "-q")
    for case in range(25):
        top = world.work / f"top{case}"
        folders = [top, *(top / f for f in ("a", "ab", "a/ab", "ab/a", "a/ab/a"))]
        for folder in reversed(folders):
            fill(folder, {n: "" for n in names if not (folder / n).exists()})
        for folder in (top, dice.choice(folders[1:])):
            lines = [
                dice.choice(["", "", "!"])
                + dice.choice(["", "", "/"])
                + "/".join(dice.choices(parts, k=dice.choice([1, 1, 2, 3])))
                + dice.choice(["", "", "/", "  "])
                for _ in range(dice.randint(1, 4))
            ]
            fill(folder, {".gitignore": "\n".join(lines)})
    expected = git(world, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    assert sorted(snapshot(world)[0]) == sorted(expected)


def test_above_the_limit_the_largest_files_are_named_and_left_out(world, server):
    fill(world.work, {"train.py": "1", "data.bin": bytes(2_000_000), "small.bin": bytes(1000)})
    files, said = snapshot(world, '"a", path="."', TRACKD_CODE_LIMIT="1MB")
    assert sorted(files) == ["small.bin", "train.py"]
    assert '"data.bin" (1.9 MiB)' in said and ".trackdignore" in said
    assert "data.bin" in world.show("a")["notices"][0]["text"]

    fill(world.work, {f"images/{number}": "" for number in range(1100)})
    said = world.python('trackd.init("b", path=".")', TRACKD_CODE_LIMIT="1MB").stderr
    assert 'more than 1000 files, many in "images"' in said


def test_the_commit_the_changes_and_the_packages_are_recorded(world, server):
    fill(world.work, {"src/train.py": "old\n", "src/.env": "KEY=old\n", "other.py": "old\n"})
    fill(world.work, {".gitignore": "*.tmp\n", "src/a.tmp": ""})
    git(world, "init", "-q", "-b", "trunk")
    git(world, "add", ".")
    git(world, "commit", "-qm", "first")
    fill(world.work, {"src/train.py": "new\n", "src/.env": "KEY=new\n", "other.py": "new\n"})
    files, _ = snapshot(world, '"a", path="src"')
    assert files == {"train.py": b"new\n"}
    world.python('trackd.init("b"); import numpy')

    (provenance,) = world.show("b")["provenance"]
    commit = git(world, "rev-parse", "HEAD").strip()
    assert provenance["git"] == {"commit": commit, "branch": "trunk", "dirty": True}
    assert (provenance["code"], provenance["python"]) == (None, platform.python_version())
    assert provenance["packages"]["numpy"] == numpy.__version__
    assert len(world.json("ls", "-f", f"commit ~ {commit[:7]}*")) == 2

    patch = world.track("show", "a", "--git-diff").stdout
    assert "KEY" not in patch
    git(world, "checkout", "-q", ".")
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=world.work, check=True)
    assert git(world, "status", "--porcelain") == " M src/train.py\n"


def test_a_checkpoint_is_laid_over_the_code_of_its_own_attempt(world, server):
    for version in ("1", "2"):
        fill(world.work, {"train.py": version, "out/m": "stale"})
        world.python(f"""
            exp = trackd.init(key="a", path=".")
            open("train.py", "w").write("edited later")
            open("out/m", "w").write("weights {version}")
            exp.checkpoint("out/m", step={version})
        """)
    for version in ("1", "2"):
        world.track("checkout", f"a@{version}", "-o", world.folder / version)
        expected = {"train.py": version.encode(), "out/m": f"weights {version}".encode()}
        assert files_in(world.folder / version) == expected
    world.track("checkout", "a", "--no-code", "-o", world.folder / "bare")
    world.track("checkout", "a", "./out/", "-o", world.folder / "part")
    assert os.listdir(world.folder / "bare") == os.listdir(world.folder / "part") == ["out"]
    assert 'did you mean "train.py"' in world.track("checkout", "a", "trian.py", code=3).stderr
    assert "-1\n" in world.track("diff", "a@1", "a@2").stdout
