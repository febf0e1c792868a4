import socket
import ssl
import stat

import pytest

from harness import BIN, wait_until


def cert(world, *arguments, folder="tls", code=0):
    return world.run([BIN / "trackd", "cert", folder, *arguments], code)


@pytest.fixture
def serve(world):
    cert(world, "--host", "127.0.0.1", "--host", "tracker.example.com")
    tls = ("--tls-cert", "tls/server.crt", "--tls-key", "tls/server.key")
    return lambda *flags: world.serve(*tls, *flags)


def served_certificate(world, server):
    context = ssl.create_default_context(cafile=world.work / "tls" / "ca.crt")
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols(["h2"])
    with (
        socket.create_connection(("127.0.0.1", int(server.address.rpartition(":")[2]))) as plain,
        context.wrap_socket(plain, server_hostname="tracker.example.com") as secure,
    ):
        return secure.getpeercert()["serialNumber"]


def test_a_team_server_from_certificate_to_checkout(world, serve):
    server = serve()
    assert server.address.startswith("tls://")
    assert stat.S_IMODE((world.work / "tls" / "ca.key").stat().st_mode) == 0o600
    world.run([BIN / "track", "login", "--ca", "tls/ca.crt"], input=server.token("ana", "write"))
    (world.work / "m").write_text("weights")
    world.python("""
        exp = trackd.init("a")
        exp.log({"x": 1})
        exp.checkpoint("m")
        assert exp.stored().checkpoint().open().read() == b"weights"
    """)
    assert world.curve("a", "x") == [(0, 1)]


def test_each_mismatch_names_its_remedy(world, serve):
    server = serve()
    cert(world, "--host", "127.0.0.1", folder="other")
    plain, by_name = (
        server.address.removeprefix("tls://"),
        server.address.replace("127.0.0.1", "localhost"),
    )
    for remedy, settings in {
        "write tls://": {"TRACKD_SERVER": plain},
        "TRACKD_CA": {},
        "give its CA certificate": {"TRACKD_CA": "other/ca.crt"},
        "not for this host name": {"TRACKD_CA": "tls/ca.crt", "TRACKD_SERVER": by_name},
        "holds no certificate": {"TRACKD_CA": "tls/ca.key"},
        "correct TRACKD_CA": {"TRACKD_CA": "missing"},
        "at the start for TLS": {"TRACKD_SERVER": f"https://{plain}"},
    }.items():
        (said,) = world.track("ls", code=None, **settings).stderr.splitlines()
        assert remedy in said

    (world.work / "trackd.toml").write_text('ca = "tls/ca.crt"')
    world.python("os.chdir('tls'); assert trackd.init('a').flush()")
    assert "without a port" in cert(world, "--host", "a:1", code=1).stderr
    command = [
        BIN / "trackd",
        "--data",
        "d",
        "--listen",
        "127.0.0.1:0",
        "--tls-cert",
        "tls/server.crt",
    ]
    assert "is not the key" in world.run([*command, "--tls-key", "other/server.key"], 1).stderr


def test_client_certificates(world, serve):
    serve("--tls-client-ca", "tls/ca.crt")
    world.environment["TRACKD_CA"] = "tls/ca.crt"
    world.track("ls", code=4)
    for folder, code in (("other", 4), ("tls", 0)):
        cert(world, "--client", "ana", folder=folder)
        world.track(
            "ls", code=code, TRACKD_CERT=f"{folder}/ana.crt", TRACKD_CERT_KEY=f"{folder}/ana.key"
        )
    world.run(
        [BIN / "track", "login", "--cert", "tls/ana.crt", "--cert-key", "tls/ana.key"], input=""
    )
    world.python("assert trackd.init('a').flush()")


def test_a_project_gets_no_certificate_for_its_server_and_replaces_no_logins_authority(
    world, serve
):
    server = serve("--tls-client-ca", "tls/ca.crt")
    cert(world, "--client", "ana")
    cert(world, "--host", "127.0.0.1", folder="other")
    file = world.work / "trackd.toml"
    file.write_text('ca = "tls/ca.crt"\ncert = "tls/ana.crt"\ncert_key = "tls/ana.key"')
    world.track("ls")

    del world.environment["TRACKD_SERVER"]
    file.write_text(f'ca = "tls/ca.crt"\nserver = "{server.address}"')
    world.environment |= {"TRACKD_CERT": "tls/ana.crt", "TRACKD_CERT_KEY": "tls/ana.key"}
    assert f"track login {server.address}" in world.track("ls", code=4).stderr
    world.run([BIN / "track", "login", server.address], input="")
    file.write_text(f'ca = "other/ca.crt"\nserver = "{server.address}"')
    world.python("assert trackd.init('a').stored().name == 'a'")


def test_a_certificate_is_renewed_without_a_restart_and_a_broken_one_stops_nothing(world, serve):
    server = serve()
    trainer = world.trainer("'a'", TRACKD_CA="tls/ca.crt")
    first = served_certificate(world, server)

    (world.work / "tls" / "server.crt").write_text("half written")
    wait_until(lambda: "certificate not reloaded" in server.log.read_text())
    assert served_certificate(world, server) == first

    (world.work / "tls" / "server.key").unlink()
    cert(world, "--host", "127.0.0.1", "--host", "tracker.example.com")
    wait_until(lambda: served_certificate(world, server) != first)
    assert trainer.ask("exp.log({'x': 1}) or exp.flush()")
