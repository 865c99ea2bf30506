"""Trackers' servers on loopback, for tests to start and stop."""

import gzip
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

HOST = "127.0.0.1"
OWN_PATH = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
NO_CALLING_OUT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "WANDB_ERROR_REPORTING": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


@contextmanager
def _serving(command, log, is_ready, stop=signal.SIGKILL, **how):
    """Run a server in a process group of its own, so that its workers end with it."""
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=log.parent, start_new_session=True, **how)
    try:
        deadline = time.monotonic() + 180
        while not is_ready():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, stop)
        process.wait()


def _is_healthy(port):
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def mlflow_server(backend_uri, folder):
    """The URL of a real `mlflow server`, with artifacts in `folder`; and its database too, if none is given."""
    folder.mkdir(parents=True, exist_ok=True)
    port = free_port()
    command = ["mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", backend_uri or f"sqlite:///{folder / 'mlflow.db'}"]
    command += ["--artifacts-destination", str(folder / "artifacts")]
    env = {**os.environ, **NO_CALLING_OUT, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PATH": OWN_PATH}
    with _serving(command, folder / "server.log", lambda: _is_healthy(port), env=env):
        yield f"http://{HOST}:{port}"


@contextmanager
def postgres():
    """The URI of an empty database in a PostgreSQL cluster of its own. Skips the test if none is installed."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    programs, port = Path(initdb).resolve().parent, str(free_port())
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:  # that user cannot enter pytest's folders
        if user:
            shutil.chown(folder, user)
        create = [initdb, "data", "--username=mlflow", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run(create, cwd=folder, user=user, check=True, capture_output=True)
        serve = [programs / "postgres", "-D", "data", "-h", HOST, "-p", port, "-k", "", "-F"]
        ask = [programs / "pg_isready", "-q", "-h", HOST, "-p", port]
        with _serving(serve, Path(folder, "server.log"), lambda: not subprocess.call(ask), signal.SIGQUIT, user=user):
            yield f"postgresql+psycopg2://mlflow@{HOST}:{port}/postgres"


@dataclass
class ReceivedRun:
    """All that `wandb sync` sent for one run."""

    fields: dict = field(default_factory=dict)
    lines: dict = field(default_factory=lambda: defaultdict(list))
    files: dict = field(default_factory=dict)
    exit_code: int | None = None

    @property
    def history(self):
        return [json.loads(line) for line in self.lines["wandb-history.jsonl"]]

    @property
    def summary(self):
        return json.loads(self.lines["wandb-summary.json"][-1])

    @property
    def config(self):
        return {name: entry["value"] for name, entry in json.loads(self.fields["config"]).items()}


class WandbServer(ThreadingHTTPServer):
    """As much of W&B's service as `wandb sync` needs. `runs` holds what arrived, by run id."""

    request_queue_size = 128  # a sync opens many connections at once

    def __init__(self, home):
        super().__init__((HOST, 0), _WandbHandler)
        self.url = f"http://{HOST}:{self.server_port}"
        self.home = home
        self.runs = defaultdict(ReceivedRun)

    def sync(self, *arguments):
        return self.run(shlex.join(["wandb", "sync", *map(str, arguments)]), self.home)

    def run(self, command, folder):
        """Run the real `wandb sync` in a shell, away from the user's own settings and login."""
        env = {name: value for name, value in os.environ.items() if not name.startswith("WANDB_")}
        env |= {**NO_CALLING_OUT, "HOME": self.home, "WANDB_BASE_URL": self.url, "WANDB_API_KEY": "0" * 40}
        log = Path(self.home, "sync.log")  # not a pipe, which wandb's service process would hold open
        with log.open("w") as output:
            how = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output, "start_new_session": True}
            process = subprocess.Popen(command, shell=True, env=env | {"PATH": OWN_PATH}, cwd=folder, **how)
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(300)
            said = log.read_text()
            assert process.returncode == 0 and "Traceback" not in said, f"{said}\nThe server has {dict(self.runs)}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        return said

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):  # how `wandb sync` hangs up
            super().handle_error(request, client_address)

    def graphql(self, query, variables):
        if "upsertBucket" in query:
            run_id = variables.get("name") or variables["id"]
            fields = self.runs[run_id].fields
            fields.update({name: value for name, value in variables.items() if value is not None})
            entity = {"id": "e", "name": fields.get("entity") or "default"}
            project = {"id": "p", "name": fields.get("project"), "entity": entity}
            bucket = {"id": run_id, "name": run_id, "displayName": fields.get("displayName"), "project": project}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if "createRunFiles" in query:
            files = self._uploads(variables, "uploadUrl")
            return {"createRunFiles": {"runID": variables["run"], "uploadHeaders": [], "files": files}}
        if "RunUploadUrls" in query:  # how the oldest releases ask
            files = {"uploadHeaders": [], "edges": [{"node": file} for file in self._uploads(variables, "url")]}
            return {"model": {"bucket": {"id": variables["run"], "files": files}}}
        return {}

    def _uploads(self, variables, field):
        base = f"{self.url}/upload/{variables['run']}"
        return [{"name": name, field: f"{base}/{quote(name)}"} for name in variables["files"]]

    def stream(self, run_id, message):
        run = self.runs[run_id]
        for name, chunk in message.get("files", {}).items():
            run.lines[name] += chunk["content"]  # whatever the offset, so that lines sent twice show
        run.exit_code = message.get("exitcode", run.exit_code)


class QuietHandler(BaseHTTPRequestHandler):
    def reply(self, status, content_type, body, retry_after=None):
        self.send_response(status)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _WandbHandler(QuietHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self._body()
        if self.path == "/graphql":
            request = json.loads(body)
            return self._reply({"data": self.server.graphql(request["query"], request.get("variables") or {})})
        if self.path.endswith("/file_stream"):
            self.server.stream(self.path.split("/")[-2], json.loads(body))
        return self._reply({})

    def do_PUT(self):
        _, _, run_id, name = self.path.split("/", 3)
        self.server.runs[run_id].files[unquote(name)] = self._body()
        self._reply({})

    def _body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def _reply(self, content):
        self.reply(200, "application/json", json.dumps(content).encode())


@contextmanager
def wandb_server():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, WandbServer(home) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
