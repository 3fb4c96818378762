"""Points the official Python SDK at `safenode serve`, and compares its requests with ours."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safenode_sdk import SafeNode, errors

BINARY = sys.argv[1]
POLICY = Path(__file__).parent.parent / "examples" / "policy.json"
KEY = "interop-" + "key"


@contextmanager
def serve(*options: str) -> Iterator[str]:
    command = [BINARY, "serve", "--policy", str(POLICY), "--listen", "127.0.0.1:0", "--api-key", KEY, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def client(url: str, key: str = KEY) -> SafeNode:
    return SafeNode(key, base_url=url, on_unavailable="raise")


def raises(expected: type[Exception], call: Callable[[], object]) -> Any:
    try:
        call()
    except errors.SafeNodeError as error:
        assert type(error) is expected, repr(error)
        return error
    raise AssertionError(f"no {expected.__name__}")


def decisions_and_errors() -> None:
    with serve() as url:
        sdk = client(url)
        cases: list[tuple[str, dict[str, Any], str]] = [
            ("read_ticket", {}, "allow"),
            ("send_email", {"count": 3}, "warn"),
            ("issue_refund", {"cost_estimate": 900}, "review"),
            ("delete_customer", {}, "deny"),
        ]
        for action, context, expected in cases:
            result = sdk.evaluate(action, context=context)
            assert (result.decision, result.degraded) == (expected, False), result
            assert result.trace_id and result.alternatives, result
        raises(errors.AuthError, lambda: client(url, "wrong").evaluate("x"))
        raises(errors.ValidationError, lambda: sdk.evaluate("x" * 256))
        raises(errors.PayloadTooLargeError, lambda: sdk.evaluate("x", {"text": "x " * 150_000}))


def limits() -> None:
    with serve("--rate-limit", "2", "--monthly-cap", "1") as url:
        sdk = client(url)
        assert sdk.evaluate("x").allowed
        assert raises(errors.QuotaExceededError, lambda: sdk.evaluate("x")).body["evaluations_cap"] == 1
        assert 0 < raises(errors.RateLimitError, lambda: sdk.evaluate("x")).retry_after <= 60


def same_requests() -> None:
    actions: list[dict[str, Any]] = [
        {"action_type": "ping"},
        {"action_type": "send_email", "payload": {"to": ["ana@example.org"], "body": "Grüße,\ncall 415-555-0132"}},
        {"action_type": "pay", "payload": {"note": "4111 1111 1111 1111, 412-73-9058", "n": [1, 2.5, None, True]}},
        {"action_type": "run", "payload": {"command": "deploy " + "ghp_" + "q7Zm2XkD9" * 4}, "agent_id": "bot"},
        {"action_type": "call_model", "context": {"vendor_id": "openai", "region": "eu", "cost_estimate": 0.02}},
    ]
    sdk = client("http://127.0.0.1:1")
    for mode in ("redacted", "full"):
        command = [BINARY, "check", "--dry-run", "--payload-mode", mode]
        ours = subprocess.run(command, input=json.dumps(actions), capture_output=True, text=True, check=True).stdout
        for action, line in zip(actions, ours.splitlines(), strict=True):
            assert json.loads(line) == sdk.build_request(**action, payload_mode=mode), line


for check in (decisions_and_errors, limits, same_requests):
    check()
    print(f"official Python SDK: {check.__name__} ok")
