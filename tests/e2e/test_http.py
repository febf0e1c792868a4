"""The API over HTTP: its encodings, its downloads, and requests that are malformed."""

import gzip
import json
import re
import socket
import struct
import time

import pytest

from harness import api, noise, wait_until
from harness.web import fetch, post

CALLS = "/trackd.v1.Trackd"


def raw(site, request):
    """Gives all that the server sends until it closes the connection."""
    host, port = site.web.split(":")
    with socket.create_connection((host, int(port)), timeout=20) as connection:
        connection.sendall(request)
        return b"".join(iter(lambda: connection.recv(1 << 16), b"")).decode()


@pytest.mark.conformance
def test_curl_can_list_chart_and_edit(world, site):
    world.python(
        """
        for name in "abc":
            with trackd.init(name, params={"n": ord(name)}) as exp:
                exp.log({f"m{i}": i for i in range(5)} | {"loss": float("nan")}, step=7)
        trackd.init("broken", project="other")
        raise ValueError
    """,
        code=1,
    )
    query = {"project": "p", "sort": ["n"], "filters": ["n > 0"], "offset": 1, "pageSize": 1}
    query |= {"withDetails": True, "countMatches": True, "maxMetrics": 1, "neededMetrics": ["m3"]}
    status, listed = post(site.page, "ListExperiments", query)
    (b,) = listed["experiments"]
    assert (status, b["name"], b["color"], listed["matches"]) == (200, "b", 1, "3")
    assert [(m["tag"], m["last"]) for m in b["metrics"]] == [("loss", "NaN"), ("m3", 3)]
    assert [m["tag"] for m in listed["metrics"]] == ["loss", "m0", "m1", "m2", "m3", "m4"]

    assert post(site.page, "EditExperiment", {"experiment_id": b["id"], "name": "z"}) == (200, {})
    (chart,) = post(site.page, "ReadCharts", {"tags": ["m2"], "filters": ["name=z"]})[1]["charts"]
    assert [(line["x"], line["mean"]) for line in chart["lines"]] == [([7], [2])]
    projects = post(site.page, "ListProjects")[1]["projects"]
    assert [(p["name"], p["experiments"], p.get("failed")) for p in projects] == [
        ("other", "1", "1"),
        ("p", "3", None),
    ]
    assert projects[0]["activeAt"] == pytest.approx(time.time(), abs=300)


@pytest.mark.conformance
def test_views_belong_to_their_project(world, site):
    def save(name, query="", **more):
        return post(
            site.page, "SaveView", {"project": "p", "view": {"name": name, "query": query}} | more
        )

    for name, query in [("b", "x=1"), ("a'; --", "x=2"), ("b", "x=3"), ("c", "x=4")]:
        assert save(name, query)[0] == 200
    save("c", remove=True)
    views = [{"name": "a'; --", "query": "x=2"}, {"name": "b", "query": "x=3"}]
    assert post(site.page, "ListViews", {"project": "p"})[1] == {"views": views}
    assert post(site.page, "ListViews", {"project": "q"})[1] == {}
    assert [save(*wrong)[0] for wrong in [("",), ("a\0",), ("a", "\0"), ("a", "x" * 70_000)]] == [
        400
    ] * 4


def test_a_streaming_call_gives_one_message_or_envelopes(world, site):
    world.python('exp = trackd.init("a")\nfor i in range(30_000): exp.log({"x": i})')
    fields = {"experiment_id": world.show("a")["id"], "tag": "x"}
    assert post(site.page, "ReadScalars", fields)[1]["points"]["values"] == list(range(30_000))

    def stream(**changes):
        message = json.dumps(fields | changes).encode()
        body = struct.pack(">BI", 0, len(message)) + message
        url, pieces = f"{site.page}{CALLS}/ReadScalars", []
        rest = fetch(url, "POST", body, Content_Type="application/connect+json").body
        while rest:
            flags, size = struct.unpack(">BI", rest[:5])
            pieces.append((flags, json.loads(rest[5 : 5 + size])))
            rest = rest[5 + size :]
        return pieces

    *pieces, end = stream()
    assert [len(piece["points"]["values"]) for _, piece in pieces] == [25_000, 5000]
    assert end == (2, {})
    assert [(flags, end["error"]["code"]) for flags, end in stream(tag="y")] == [(2, "not_found")]


def test_a_large_binary_request_may_be_chunked(site):
    request = api.request_class("FindMissingChunks")(digests=[noise(i, 32) for i in range(5000)])
    body = request.SerializeToString()
    url = f"{site.page}{CALLS}/FindMissingChunks"
    for sent in (body, iter([body[:1000], body[1000:]])):
        answer = fetch(url, "POST", sent, Content_Type="application/proto")
        assert (answer.status, len(answer.body)) == (200, len(body))


def test_a_mistake_is_named(site):
    def send(body, name="ListExperiments", method="POST", kind="application/json", **headers):
        answer = fetch(f"{site.page}{CALLS}/{name}", method, body, Content_Type=kind, **headers)
        return answer.status, json.loads(answer.body)["message"]

    for (status, message), expected, words in [
        (send("{"), 400, "not a ListExperimentsRequest in JSON"),
        (send('{"filtres": []}'), 400, "filtres"),
        (send('{"filters":' + "[" * 100_000), 400, "JSON"),
        (send(b'{"project": "\xff"}'), 400, "JSON"),
        (send('{"offset": -1}'), 400, "negative"),
        (send(b"\xff\xff", kind="application/proto"), 400, "binary"),
        (send("{}", kind="text/plain"), 415, "Content-Type: application/json"),
        (send("{}", name="ListExperimants"), 404, 'did you mean "ListExperiments"'),
        (send(None, method="GET"), 405, "use POST"),
        (send(gzip.compress(b"{}"), Content_Encoding="gzip"), 501, "uncompressed"),
        (send(b" " * (17 << 20)), 413, "at most 16"),
    ]:
        assert (status, words in message) == (expected, True), message


def test_malformed_http_is_refused_without_waiting_for_more(site):
    start = f"POST {CALLS}/Hello HTTP/1.1\r\nHost: localhost\r\n".encode()
    for request, status in [
        (b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03\r\n\r\n", 400),
        (b"GET / HTTP/9\r\n\r\n", 400),
        (start + b"Content-Length: -1\r\n\r\n", 400),
        (start + b"Content-Length: 2\r\nContent-Length: 3\r\n\r\n{}", 400),
        (start + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
        (start + b"Content-Length: 99999999999\r\n\r\n", 413),
        (start + b"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n", 413),
        (start + b"X: " + b"x" * 200_000, 431),
    ]:
        assert raw(site, request).startswith(f"HTTP/1.1 {status} "), request[:200]
    assert post(site.page, "Hello")[0] == 200


def test_silent_connections_hold_up_nobody(site):
    host, port = site.web.split(":")
    silent = [socket.create_connection((host, int(port))) for _ in range(200)]
    for connection in silent:
        connection.sendall(b"POST /login HTTP/1.1\r\nContent-Length: 16000000\r\n\r\n")
    assert post(site.page, "Hello")[0] == 200
    site.stop()
    for connection in silent:
        connection.close()


@pytest.mark.conformance
def test_stored_files_download_whole_and_never_as_a_page(world, site):
    (world.work / "m").mkdir()
    (world.work / "m" / "big").write_bytes(noise(0, 5_000_000))
    (world.work / "m" / "empty").touch()
    (world.work / "m" / 'a"\r\nX: é.html').write_text("<script>alert(1)</script>")
    world.python('trackd.init("a").checkpoint("m")\nprint("said")')
    shown = world.show("a")
    checkpoint = shown["checkpoints"][0]["id"]
    files = f"{site.page}/files/checkpoint/{checkpoint}"
    assert post(site.page, "ListFiles", {"checkpoint_id": checkpoint})[1]["fileCount"] == "3"
    assert fetch(f"{files}/m/big").body == noise(0, 5_000_000)
    assert fetch(f"{files}/m/big", "HEAD").headers["Content-Length"] == "5000000"
    assert (fetch(f"{files}/m/empty").status, fetch(f"{files}/m/empty").body) == (200, b"")
    name = "a%22%0D%0AX%3A%20%C3%A9.html"
    page = fetch(f"{files}/m/{name}")
    assert page.body == b"<script>alert(1)</script>"
    assert page.headers["Content-Disposition"] == f"attachment; filename*=UTF-8''{name}"
    assert page.headers["Content-Type"] == "application/octet-stream"
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    for missing in ("m", "m/other", "../../etc/passwd", "", "%00"):
        assert fetch(f"{files}/{missing}").status == 404

    listed = wait_until(lambda: post(site.page, "ListLogFiles", {"experiment_id": shown["id"]})[1])
    log = f"{site.page}/files/log/{shown['id']}/{listed['files'][0]['id']}/console.log"
    assert fetch(log).body.endswith(b"said\n")


def test_the_page_is_in_the_binary_and_small(site):
    document = fetch(f"{site.page}/projects/any")
    sizes = []
    for path in re.findall(r'"(assets/[^"]+)"', document.body.decode()):
        packed = fetch(f"{site.page}/{path}", Accept_Encoding="gzip")
        assert gzip.decompress(packed.body) == fetch(f"{site.page}/{path}").body
        assert fetch(f"{site.page}/{path}", If_None_Match=packed.headers["ETag"]).status == 304
        sizes.append(len(packed.body))
    assert len(sizes) == 3 and sum(sizes) < 200_000
    assert fetch(f"{site.page}/nothing").status == 404
