"""trackd.toml and the variables, and whom a cloned repository's file can reach."""

import json
import re
import shutil

import pytest

from harness import BIN, ROOT, eventually, files_in


def configure(folder, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    (folder / "trackd.toml").write_text("".join(lines))


def own_config(world):
    return world.folder / "config" / "trackd"


def login(world, address, token="", code=0):
    return world.run([BIN / "track", "login", *filter(None, [address])], code, input=token)


def test_the_docs_list_the_keys_that_the_file_takes(world):
    configure(world.work, nothing_like_it=1)
    keys = world.track("status", code=2).stderr.strip().partition("the settings are ")[2]
    page = (ROOT / "docs/reference/settings.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| `(\w+)` \|", page, re.MULTILINE)
    assert rows == [(key, f"TRACKD_{key.upper()}") for key in keys.split(", ")]


def test_the_file_sets_what_the_variables_set(world, server):
    for name in ("TRACKD_SPOOL", "TRACKD_PROJECT"):
        del world.environment[name]
    world.environment["HOME"] = world.folder
    (world.folder / "token").write_text(server.token("ana", "write"))
    settings = {"project": "q", "key": "k", "token_file": "~/token", "spool": "~/elsewhere"}
    settings |= {"spool_limit": "3MiB", "code_limit": 10, "console": False, "system_interval": 0}
    configure(world.work, offline=True, **settings)
    (world.work / "deep").mkdir()

    done = world.python("os.chdir('deep'); trackd.init(path='..').log({'x': 1}); print('private')")
    assert "above the limit of 10 B" in done.stderr
    assert world.track("run", "--", "echo", "private").stdout == "private\n"
    assert world.json("ls") == []
    status = json.loads(world.track("status", "--json", code=1).stdout)
    assert status["spool"] == str(world.folder / "elsewhere")
    assert (status["offline"], status["spool_limit"], len(status["waiting"])) == (True, 3 << 20, 2)

    world.track("sync")
    assert [(e["project"], e["name"]) for e in world.json("ls")] == [("q", "k")]
    assert "no console output" in world.track("logs", "k", code=3).stderr
    world.python("assert trackd.init(key='now').flush()", TRACKD_OFFLINE=0)


def test_the_files_exit_timeout_holds_for_the_agent_too(world, server):
    server.stop()
    configure(world.work, exit_timeout=0.2)
    assert "not delivered" in world.python("trackd.init('a')").stderr
    eventually(lambda: world.daemons("agent"), [], timeout=20)


def test_a_mistake_in_the_file_is_an_error_even_where_a_variable_comes_first(world, server):
    for text, message in {
        'url = "a:1"': '"url" is not a setting; did you mean "server"?',
        "\nofline = true": 'line 2: "ofline" is not a setting; did you mean "offline"?',
        "TRACKD_SPOOL_LIMIT = 1": 'did you mean "spool_limit"?',
        'project-name = "a"': 'did you mean "project"?',
        'token = "abc"': "track login",
        'offline = "maybe"': "set it to true or false",
        "exit_timeout = -1": "a number of seconds",
        "project = 2030": "put the project in quotes",
        'server = ["a:1"]': "a single value",
    }.items():
        (world.work / "trackd.toml").write_text(text)
        assert message in world.track("ls", code=2).stderr
    assert "SetupError" in world.python("trackd.init()", code=1).stderr
    assert "SetupError" in world.python("trackd.connect()", code=1).stderr


def test_a_tilde_is_the_home_folder_where_no_shell_expands_it(world):
    world.environment |= {"HOME": world.folder, "TRACKD_SPOOL": "~/s", "XDG_DATA_HOME": "~/d"}
    (world.folder / "tb").mkdir()
    (world.folder / "tb" / "notes.txt").write_text("kept")
    world.track("run", "--name", "a", "--logs=~/tb", "--", "true", TRACKD_OFFLINE=1)
    assert "delivered a" in world.track("sync", "--spool=~/s", TRACKD_SPOOL=None).stdout
    world.track("checkout", "a", "--logs", "--output=~/out")
    assert files_in(world.folder / "out")["notes.txt"] == b"kept"
    assert (world.folder / "d" / "trackd").is_dir()
    assert list(world.work.iterdir()) == []


def test_the_embedded_store_has_a_name(world, server):
    del world.environment["TRACKD_SERVER"]
    assert "--server embedded" in login(world, server.address).stderr
    world.python("trackd.init('team').finish(); trackd.init('mine', server='embedded')")
    assert [e["name"] for e in world.json("ls")] == ["team"]
    assert [e["name"] for e in world.json("ls", "--server", "embedded")] == ["mine"]
    assert world.json("status", TRACKD_SERVER="embedded")["server"] is None


def test_names_are_resolved_by_the_system_and_a_program_inherits_nothing_of_that(world, server):
    # Only the C library takes this for 127.0.0.1.
    assert world.json("ls", TRACKD_SERVER=server.address.replace("127.0.0.1", "127.1")) == []
    unset = {"GRPC_VERBOSITY": None, "GRPC_DNS_RESOLVER": None}
    inherited = world.track("run", "--", "env", **unset).stdout
    assert "PATH=" in inherited and not any(name in inherited for name in unset)


@pytest.fixture
def token(world, server):
    """The user has a token, and only the project's file names its server."""
    del world.environment["TRACKD_SERVER"]
    configure(world.work, server=server.address)
    world.environment["TRACKD_TOKEN"] = server.token("ana", "write")
    return world.environment["TRACKD_TOKEN"]


def test_no_token_goes_to_a_server_that_only_the_project_names(world, server, token):
    remedy = f"run `track login {server.address}`"
    (world.folder / "token").write_text(token)
    assert remedy in world.track("ls", code=5).stderr
    assert remedy in world.track("ls", code=5, TRACKD_TOKEN_FILE=world.folder / "token").stderr
    assert remedy in world.python("trackd.init()", code=1).stderr
    assert remedy in world.python("trackd.connect().experiments()", code=1).stderr
    assert "give its address" in login(world, None, code=2).stderr

    world.python("trackd.init('a')", TRACKD_OFFLINE=1)
    assert remedy in world.track("sync", code=1).stderr
    (world.work / "trackd.toml").unlink()
    assert remedy in world.track("sync", code=1).stderr
    login(world, server.address)
    assert "delivered a" in world.track("sync").stdout


def test_the_user_may_name_the_projects_server_in_any_way(world, server, token):
    world.track("ls", TRACKD_SERVER=server.address)
    world.track("ls", "--server", server.address)
    world.python(f"trackd.init('a', server='{server.address}')", TRACKD_OFFLINE=1)
    (world.work / "trackd.toml").rename(world.work / "aside")
    assert "delivered a" in world.track("sync").stdout
    (world.work / "aside").rename(world.work / "trackd.toml")
    configure(own_config(world), server=server.address)
    world.python("assert trackd.init('b').stored().name == 'b'")


def test_a_project_does_not_choose_the_token_for_its_own_server(world, server, token):
    del world.environment["TRACKD_TOKEN"]
    (world.folder / "token").write_text(token)
    login(world, server.address, server.token("guest", "read"))
    configure(world.work, server=server.address, token_file="../token")
    assert world.json("status")["token"] == "guest"


def test_sync_gives_a_projects_server_no_other_projects_runs(world, server):
    del world.environment["TRACKD_SERVER"]
    world.python("trackd.init('ours'); trackd.init('private', project='q')", TRACKD_OFFLINE=1)
    configure(world.work, server=server.address)
    world.track("sync")
    for where, name in ((server.address, "ours"), ("embedded", "private")):
        listed = world.json("ls", "--server", where, TRACKD_PROJECT=None)
        assert [e["name"] for e in listed] == [name]


def test_a_spool_that_came_with_the_project_is_not_believed(world, server, token):
    world.python(f"trackd.init('a', server='{server.address}')", TRACKD_OFFLINE=1)
    shutil.move(world.spool, world.work / "spool")
    del world.environment["TRACKD_SPOOL"]
    configure(world.work, spool="spool")
    assert "track login" in world.track("sync", code=1).stderr
    (run,) = (world.work / "spool").iterdir()
    run.chmod(0o755)  # As git makes it.
    assert "may have come with the project" in world.track("sync", code=1).stderr
    assert "delivered a" in world.track("sync", "--spool", "spool").stdout
