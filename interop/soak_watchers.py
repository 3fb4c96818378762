"""What the soak reads as an operator would: the webhook's posts, and the console's pages and API."""

import http.cookiejar
import json
import subprocess
import threading
import urllib.parse
import urllib.request
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def running(command: list[str], environment: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def webhook_bodies(binary: str, environment: dict[str, str]) -> Iterator[list[bytes]]:
    """Runs `safenode approvals notify` against a loopback receiver. The list grows as posts arrive."""
    bodies: list[bytes] = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        try:
            with running([binary, "approvals", "notify", "--url", url], environment):
                yield bodies
        finally:
            server.shutdown()


def read_console(binary: str, environment: dict[str, str], run: str, requests: Iterable[str]) -> dict[str, bytes]:
    """Returns every kind of page and API answer, with those of each request and of the newest decisions."""
    token = environment["SAFENODE_APPROVER_TOKEN"]
    cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)
    with running([binary, "console", "--listen", "127.0.0.1:0"], environment) as console:
        assert console.stdout
        origin = console.stdout.readline().strip()
        form = urllib.parse.urlencode({"token": token}).encode()
        browser.open(urllib.request.Request(f"{origin}/login", form, {"Origin": origin}), timeout=60).close()

        def get(path: str) -> bytes:
            headers = {"Authorization": f"Bearer {token}"} if path.startswith("/api/") else {}
            with browser.open(urllib.request.Request(origin + path, headers=headers), timeout=60) as response:
                assert response.url == origin + path, f"{path} led to {response.url}"
                return bytes(response.read())

        pages = ["/", "/decisions", f"/run?run={run}", "/limits"]
        api = ["/api/requests", "/api/limits"]
        for outcome in ("allowed", "review", "blocked"):
            pages.append(f"/decisions?outcome={outcome}")
            api.append(f"/api/decisions?outcome={outcome}")
        for request in requests:
            pages.append(f"/requests/{request}")
            api.append(f"/api/requests/{request}")
        answers = [get(path) for path in api]
        for answer in answers:
            json.loads(answer)
        return {"the console's pages": b"".join(map(get, pages)), "the console's API": b"".join(answers)}
