import os
import platform
import random
import shutil
import subprocess

import numpy
import pytest

from harness import BIN, files_in, noise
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
    shutil.rmtree(world.work / ".git")
    assert sorted(snapshot(world)[0]) == sorted(expected)


def commit(world, folder, files):
    fill(world.work / folder, files)
    git(world, "init", "-q", folder)
    git(world, "-C", folder, "add", "--force", *files)
    git(world, "-C", folder, "commit", "-qm", "more")


@pytest.fixture
def private_notes(world):
    """The user's own git settings ignore *.private."""
    world.environment["HOME"] = world.folder
    fill(world.folder, {".gitconfig": "[core]\nexcludesFile = ~/mine\n", "mine": "*.private\n"})


def test_in_a_repository_it_is_what_git_sees(world, server, private_notes):
    tracked = ["app/secrets.py", "secrets/README", "build/kept.txt", "a.private", "tb/.gitkeep"]
    rules = {".gitignore": "build/\n*.tmp\nextra/\ndata/*\n"}
    rules[".trackdignore"] = "docs/\n!extra/\n!data/keep.csv\n"
    commit(world, ".", rules | dict.fromkeys([*tracked, "docs/big.pdf"], ""))
    untracked = ["new.py", "token/__init__.py", ".dvc/config", "extra/a.py", "data/keep.csv"]
    left_out = ["notes/b.private", "local.yaml", "secrets/key.txt", "build/sub/x", "tb/log.txt"]
    left_out += ["extra/a.tmp", "extra/b.private", "data/big.csv", ".s3cfg", ".boto", "rclone.conf"]
    left_out += [".dvc/config.local", "hf/token", "hf/stored_tokens", ".huggingface/token", ".env"]
    fill(world.work, dict.fromkeys(untracked + left_out, "") | {".git/info/exclude": "local.*\n"})
    files, said = snapshot(world, '"a", path=".", logs_path="tb"')
    assert (sorted(files), said) == (sorted([*rules, *tracked, *untracked]), "")
    world.track("checkout", "a", "-o", world.folder / "whole")
    assert not (world.folder / "whole/notes").exists()

    assert list(snapshot(world, 'path="app"')[0]) == ["secrets.py"]
    fill(world.work, {"extra/ignored/train.py": "", "extra/ignored/c.private": ""})
    assert list(snapshot(world, 'path="extra/ignored"')[0]) == ["train.py"]


def test_worktrees_submodules_and_nested_repositories(world, server):
    commit(world, "library", {"credentials.py": "", ".gitignore": "*.o\n"})
    commit(world, "main", {".gitignore": "*.tmp\n"})
    allowed = ("-c", "protocol.file.allow=always")
    git(world, "-C", "main", "worktree", "add", "-q", "../tree")
    git(world, "-C", "tree", *allowed, "submodule", "add", "-q", "../library", "sub")
    commit(world, "tree/nested", {"secrets.py": ""})
    fill(world.work, {"main/.git/info/exclude": "mine\n", "tree/nested/.git/info/exclude": "own\n"})
    untracked = ["mine", "sub/new.py", "sub/a.o", "sub/a.tmp", "nested/new.py", "nested/own"]
    fill(world.work / "tree", dict.fromkeys(untracked, ""))
    files, said = snapshot(world, 'path="tree"')
    inner = ["nested/new.py", "nested/secrets.py", "sub/.gitignore", "sub/credentials.py"]
    assert (sorted(files), said) == ([".gitignore", ".gitmodules", *inner, "sub/new.py"], "")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_another_users_repository_is_trusted_only_as_far_as_the_code(world, server):
    commit(world, ".", {"src/secrets.py": ""})
    world.run(["chown", "-R", "12345", "."])
    assert snapshot(world, '"a", path="src"') == ({"secrets.py": b""}, "")
    assert world.show("a")["provenance"][0]["git"]["commit"]

    fill(world.work, {"mine/train.py": ""})
    files, said = snapshot(world, 'path="mine"')
    assert list(files) == ["train.py"] and "git state is not recorded" in said


@pytest.mark.parametrize("trouble", ["missing", "slow to list"])
def test_without_an_answer_from_git_the_ignore_files_hold(world, server, private_notes, trouble):
    commit(world, ".", {".gitignore": "*.tmp\n", "train.py": ""})
    fill(world.work, {".git/info/exclude": "mine\n", "mine": "", "a.tmp": "", ".env": ""})
    programs = world.folder / "programs"
    if trouble != "missing":
        fill(world.work, {"a.private": ""})
        waiting = f'case "$*" in *--others*) {shutil.which("sleep")} 60;; esac'
        fill(programs, {"git": f'#!/bin/sh\n{waiting}\nexec {shutil.which("git")} "$@"\n'})
        (programs / "git").chmod(0o755)
    files, said = snapshot(world, PATH=programs)
    assert sorted(files) == [".gitignore", "train.py"]
    assert ("only the ignore files decide" in said) == (trouble == "missing")


def test_the_changes_apply_whatever_the_files_hold(world, server):
    old = {"table.bin": b"\0\1", "gone.bin": b"\0", "dos ü.txt": b"\xe9\r\n", "secrets.py": b"1"}
    many = {f"many/{number}": b"old\n" for number in range(600)}
    commit(world, ".", old | many)
    clone = world.folder / "clone"
    git(world, "clone", "-q", ".", clone)
    new = {"table.bin": b"\0\2", "new.bin": b"\0\3", "dos ü.txt": b"\xe8\r\n", "secrets.py": b"2"}
    new |= dict.fromkeys(many, b"new\n")
    fill(world.work, new)
    git(world, "add", "new.bin")
    (world.work / "gone.bin").unlink()

    def apply_changes(name):
        said = world.python(f'trackd.init("{name}", path=".")').stderr
        git(world, "-C", clone, "reset", "-q", "--hard")
        command = f"{BIN / 'track'} show {name} --git-diff | git -C {clone} apply --index"
        world.run(["bash", "-o", "pipefail", "-c", command])
        return {k: v for k, v in files_in(clone).items() if not k.startswith(".git/")}, said

    assert apply_changes("a") == (new, "")
    fill(world.work, {"table.bin": noise(0, 14_000_000)})
    files, said = apply_changes("b")
    assert (files["secrets.py"], files["table.bin"]) == (b"2", b"\0\1")
    assert "binary files are too large" in said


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
    git(world, "rm", "-q", "--cached", "src/.env")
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
    git(world, "reset", "-q", "--hard")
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
