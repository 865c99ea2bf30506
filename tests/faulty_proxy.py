"""A loopback proxy that does to an HTTP server what networks and gateways do."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import ThreadingHTTPServer
from urllib.parse import urlsplit

from servers import HOST, QuietHandler

LOSE_REPLY = "carry the request out, then hang up"
STOP = "hang up and stop listening"


class FaultyProxy:
    """`fault(path, number)` is asked about each request, and answers None, a status, `LOSE_REPLY` or `STOP`."""

    def __init__(self, target):
        self.target = urlsplit(target).netloc
        self.token = None
        self.retry_after = None
        self.fault = lambda path, number: None
        self.paths = []
        self.faults = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()
        self._port = 0
        self._listener = None

    @property
    def url(self):
        return f"http://{HOST}:{self._port}"

    def start(self):
        """Listen, on the same port as before."""
        self._listener = ThreadingHTTPServer((HOST, self._port), _Handler)
        self._listener.proxy = self
        self._port = self._listener.server_port
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        with self._lock:
            listener, self._listener = self._listener, None
        if listener:
            listener.shutdown()
            listener.socket.close()

    def decide(self, path, authorization):
        with self._lock:
            self.paths.append(path)
            refused = self.token and authorization != f"Bearer {self.token}"
            fault = 401 if refused else self.fault(path, len(self.paths))
            if fault:
                self.faults.append((path, fault))
            return fault

    def forward(self, method, path, body, headers):
        with self._lock:
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            with closing(HTTPConnection(self.target, timeout=120)) as connection:
                connection.request(method, path, body, headers)
                reply = connection.getresponse()
                return reply.status, reply.getheader("Content-Type", "text/plain"), reply.read()
        finally:
            with self._lock:
                self._at_once -= 1


class _Handler(QuietHandler):
    def relay(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = proxy.decide(self.path, self.headers.get("Authorization"))
        if fault == STOP:
            return proxy.stop()
        if isinstance(fault, int):
            return self.reply(fault, "text/plain", b"refused by the proxy", proxy.retry_after)
        headers = {"Content-Type": self.headers.get("Content-Type", "application/octet-stream")}
        reply = proxy.forward(self.command, self.path, body, headers)
        return None if fault == LOSE_REPLY else self.reply(*reply)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay


@contextmanager
def faulty_proxy(target):
    proxy = FaultyProxy(target)
    proxy.start()
    try:
        yield proxy
    finally:
        proxy.stop()
