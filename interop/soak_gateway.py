"""A `safenode mcp` process that many threads can call, and that may be killed under them."""

import itertools
import json
import subprocess
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

Json = dict[str, Any]
# Far more than the five seconds in which a call is blocked when the store is down.
PATIENCE = 30


class Gateway:
    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=pipe)
        self.output = bytearray()
        self.errors = bytearray()
        self._ids = itertools.count()
        self._lock = threading.Lock()
        self._waiting: dict[int, Future[Json | None]] = {}
        self._has_ended = False
        self._readers = [threading.Thread(target=read, daemon=True) for read in (self._read_replies, self._read_errors)]
        for reader in self._readers:
            reader.start()
        client = {"name": "soak", "version": "1"}
        self._request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._send({"method": "notifications/initialized"})

    def pay(self, arguments: Json) -> Json | None:
        """Returns the reply, or None if the gateway ended first."""
        return self._request("tools/call", {"name": "pay", "arguments": arguments})

    def kill(self) -> None:
        """Sends SIGKILL, and waits for the server too, which holds the same standard error."""
        self.process.kill()
        self.process.wait()
        for reader in self._readers:
            reader.join(PATIENCE)
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.close()

    def _request(self, method: str, params: Json) -> Json | None:
        reply: Future[Json | None] = Future()
        with self._lock:
            if self._has_ended:
                return None
            request_id = next(self._ids)
            self._waiting[request_id] = reply
        self._send({"id": request_id, "method": method, "params": params})
        return reply.result(PATIENCE)

    def _send(self, message: Json) -> None:
        assert self.process.stdin
        line = json.dumps({"jsonrpc": "2.0", **message}) + "\n"
        # A killed gateway's pipe is broken, or closed already.
        with suppress(BrokenPipeError, ValueError):
            self.process.stdin.write(line.encode())
            self.process.stdin.flush()

    def _read_replies(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self.output += line
                message = json.loads(line) if line.endswith(b"\n") else {}
                if "id" in message:
                    with self._lock:
                        self._waiting.pop(message["id"]).set_result(message)
        with self._lock:
            self._has_ended = True
            for reply in self._waiting.values():
                reply.set_result(None)

    def _read_errors(self) -> None:
        assert self.process.stderr
        with self.process.stderr as errors:
            self.errors += errors.read()
