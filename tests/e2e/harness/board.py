import json
import posixpath
import re
import sys
import urllib.error
import urllib.parse
import urllib.request

from harness import wait_until

LOADERS = ["rust", "python"]

_NO_SAMPLING = "scalars=100000000,histograms=100000,images=100000,text=100000,pr_curves=100000"
_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class BoardClient:
    """Asks a running TensorBoard what its browser page would."""

    def __init__(self, url):
        self.url = url

    def fetch(self, route, body=None, **query):
        url = f"{self.url}data/{route}?{urllib.parse.urlencode(query)}"
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(url, data, {"Content-Type": "text/plain"})
        with _opener.open(request, timeout=60) as response:
            return response.read()

    def get(self, route, body=None, **query):
        return json.loads(self.fetch(route, body, **query))

    def runs(self):
        return sorted(self.get("runs"))

    def tags(self, plugin):
        by_run = self.get(f"plugin/{plugin}/tags")
        return sorted((run, tag) for run, tags in by_run.items() for tag in tags)

    def curve(self, run, tag):
        """The (step, value) pairs that the chart shows, or None if there is no such chart."""
        try:
            return [(p[1], p[2]) for p in self.get("plugin/scalars/scalars", run=run, tag=tag)]
        except urllib.error.HTTPError:
            return None

    def images(self, run, tag):
        listed = self.get("plugin/images/images", run=run, tag=tag)
        queries = [
            (image["step"], dict(urllib.parse.parse_qsl(image["query"]))) for image in listed
        ]
        return [(step, self.fetch("plugin/images/individualImage", **q)) for step, q in queries]

    def everything(self, prefix=""):
        """All values shown of the runs at and below `prefix`, by plugin, run below it, and tag."""
        shown = {}
        for plugin in ("scalars", "histograms", "text", "images", "pr_curves"):
            for run, tag in self.tags(plugin):
                if prefix and not f"{run}/".startswith(f"{prefix}/"):
                    continue
                if plugin == "images":
                    values = self.images(run, tag)
                else:
                    values = self.get(f"plugin/{plugin}/{plugin}", run=run, tag=tag)
                own_run = run.removeprefix(prefix).lstrip("/") or "."
                shown[plugin, own_run, tag] = values[run] if plugin == "pr_curves" else values
        return shown

    def hparams(self):
        """The rows of the HParams table, by name; None while TensorBoard fails to make it."""
        statuses = ["STATUS_UNKNOWN", "STATUS_SUCCESS", "STATUS_FAILURE", "STATUS_RUNNING"]
        request = {"allowedStatuses": statuses, "startIndex": 0, "sliceSize": 100}
        try:
            groups = self.get("plugin/hparams/session_groups", request).get("sessionGroups", [])
        except urllib.error.HTTPError:
            return None
        return {
            group["name"]: {
                "params": group["hparams"],
                "metrics": {
                    posixpath.join(m["name"]["group"], m["name"]["tag"]): m["value"]
                    for m in group["metricValues"]
                },
                "status": [session["status"] for session in group["sessions"]],
            }
            for group in groups
        }


def await_board(process, log):
    """The client for the TensorBoard that `process` announces in the file `log`."""

    def url():
        assert process.poll() is None, log.read_text()
        return re.search(r"http://(127.0.0.1|localhost):\d+/", log.read_text())

    return BoardClient(wait_until(url, timeout=120)[0])


def board_flags(loader):
    fast = "true" if loader == "rust" else "false"
    flags = f"--host 127.0.0.1 --port 0 --reload_interval 1 --load_fast {fast}"
    return [*flags.split(), "--samples_per_plugin", _NO_SAMPLING]


def start_board(world, logdir, loader, *flags):
    """Starts a stock TensorBoard with one of its two loaders."""
    log = world.new_path("tensorboard")
    command = [sys.executable, "-m", "tensorboard.main", "--logdir", logdir, *board_flags(loader)]
    command += flags
    with log.open("w") as output:
        process = world.spawn(command, {"TMPDIR": world.folder}, stdout=output, stderr=output)
    return await_board(process, log)
