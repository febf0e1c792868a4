"""The HTTP API as curl sees it."""

import http.client
import json
import subprocess
import urllib.parse

from harness import BIN


def fetch(url, method="GET", body=None, context=None, **headers):
    """Follows no redirect. In the name of a header, "_" stands for "-"."""
    parts = urllib.parse.urlsplit(url)
    options = {"context": context} if context else {}
    kind = http.client.HTTPSConnection if context else http.client.HTTPConnection
    connection = kind(parts.netloc, timeout=60, **options)
    try:
        named = {name.replace("_", "-"): value for name, value in headers.items() if value}
        connection.request(method, url.partition(parts.netloc)[2] or "/", body, named)
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


def post(page, name, fields=None, token=None, **headers):
    """Gives the HTTP status and the JSON."""
    headers = {"Content_Type": "application/json"} | headers
    headers["Authorization"] = token and f"Bearer {token}"
    url = f"{page}/trackd.v1.Trackd/{name}"
    response = fetch(url, "POST", json.dumps(fields or {}), **headers)
    return response.status, json.loads(response.body)


def cookie_of(response):
    return response.headers["Set-Cookie"].split(";")[0]


def log_in(page, token, **options):
    return cookie_of(fetch(f"{page}/login", "POST", Authorization=f"Bearer {token}", **options))


def start_ui(world, *arguments, **settings):
    """Gives the process of `track ui`, and its link."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    settings = {"DISPLAY": None, "WAYLAND_DISPLAY": None, "SSH_CONNECTION": None} | settings
    process = world.spawn([BIN / "track", "ui", *arguments], settings, **streams)
    link = process.stdout.readline().strip()
    assert link, process.stderr.read()
    return process, link
