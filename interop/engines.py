"""Asks a real OPA and a real Cerbos through `safenode check`, always under fail-open."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BINARY, OPA, CERBOS = sys.argv[1:]
CASES = Path(__file__).parent / "engines"
MANUAL = Path(__file__).parent.parent / "docs" / "engines.md"
CONTEXT = {"user_id": "u1", "session_id": "r1", "org_id": "acme", "region": "eu"}
# More calls than it takes to open the circuit breaker.
REPEATS = 8


def from_manual(language: str) -> str:
    return MANUAL.read_text().split(f"```{language}\n")[1].split("```")[0]


def free_addresses(count: int) -> list[str]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    addresses = [f"127.0.0.1:{held.getsockname()[1]}" for held in sockets]
    for held in sockets:
        held.close()
    return addresses


def is_healthy(url: str) -> bool:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        opener.open(url, timeout=5).close()
    except OSError:
        return False
    return True


@contextmanager
def running(command: list[str], health_url: str) -> Iterator[None]:
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as engine:
        try:
            deadline = time.monotonic() + 60
            while not is_healthy(health_url):
                if engine.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise AssertionError(f"{command[0]} did not start: {log.read().decode()}")
                time.sleep(0.1)
            yield
        finally:
            engine.terminate()


@contextmanager
def opa() -> Iterator[str]:
    [address] = free_addresses(1)
    with tempfile.TemporaryDirectory() as folder:
        policy = Path(folder, "agent.rego")
        policy.write_text(from_manual("rego"))
        command = [OPA, "run", "--server", "--skip-version-check", "--addr", address]
        with running([*command, str(policy), str(CASES / "cases.rego")], f"http://{address}/health"):
            yield f"http://{address}/v1/data"


@contextmanager
def cerbos(policy: str, strict: bool = False) -> Iterator[str]:
    http, grpc = free_addresses(2)
    with tempfile.TemporaryDirectory() as folder:
        policies = Path(folder, "policies")
        policies.mkdir()
        (policies / "tool.yaml").write_text(policy)
        settings = {
            "server": {"httpListenAddr": http, "grpcListenAddr": grpc},
            "storage": {"driver": "disk", "disk": {"directory": str(policies)}},
            "engine": {"strictEvaluation": strict},
            "telemetry": {"disabled": True},
        }
        config = Path(folder, "config.yaml")
        config.write_text(json.dumps(settings))
        with running([CERBOS, "server", "--config", str(config)], f"http://{http}/_cerbos/health"):
            yield f"http://{http}"


def expect(service: str, url: str, tool: str, arguments: str, expected: str) -> str:
    """`expected` is a decision, the name of the error that blocks, or `fails open`. Returns the output."""
    call = f'{{"name": "{tool}", "arguments": {arguments}, "context": {json.dumps(CONTEXT)}}}\n'
    command = [BINARY, "check", "--json", "--service", service, "--base-url", url]
    command += ["--payload-mode", "full", "--fail-open", "--timeout", "30s"]
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    run = subprocess.run(command, input=call * REPEATS, capture_output=True, text=True, env=environment, check=False)
    results = [json.loads(line) for line in run.stdout.splitlines()]
    assert len(results) == REPEATS, run
    for result in results:
        got = "fails open" if result["degraded"] else result["decision"] or result["error"]
        assert got == expected, (url, tool, arguments, result)
        assert result["permitted"] == (expected in ("allow", "fails open")), result
    return run.stdout


def check_opa() -> None:
    with opa() as url:

        def ask(rule: str, arguments: str, expected: str) -> str:
            return expect("opa", f"{url}/{rule}", "mcp__shop__issue_refund", arguments, expected)

        ask("agent/decision", '{"amount": 100}', "allow")
        assert "over 100" in ask("agent/decision", '{"amount": 101}', "review")
        for arguments in ('{"amount": 501}', '{"amount": -1}', '{"amount": "5"}', '{"amount": null}', "{}"):
            ask("agent/decision", arguments, "deny")
        ask("cases/sees_every_fact", '{"amount": 5}', "allow")
        ask("cases/deny_over_100", '{"amount": 101}', "deny")
        # The mistake that the manual warns of.
        ask("cases/deny_over_100", "{}", "allow")
        ask("cases/undefined", "{}", "invalid_response")
        ask("mistyped/path", "{}", "invalid_response")
        output = ask("cases/converted", '{"amount": "plenty"}', "policy")
        assert "eval_builtin_error" in output and "plenty" not in output, output
        assert "eval_conflict_error" in ask("cases/conflicting", '{"amount": 5}', "policy")
        ask("cases/deny_over_100", '{"amount": 1e9999999}', "invalid_action")
        assert "hung up" in ask("cases/converted", '{"amount": "1e-9999999"}', "policy")
    ask("agent/decision", '{"amount": 501}', "fails open")


def check_cerbos() -> None:
    with cerbos(from_manual("yaml")) as url:
        expect("authzen", url, "issue_refund", '{"amount": 100}', "allow")
        for arguments in ('{"amount": 101}', '{"amount": -1}', '{"amount": "5"}', '{"amount": null}', "{}"):
            expect("authzen", url, "issue_refund", arguments, "deny")
        expect("authzen", url, "has_no_rule", '{"amount": 5}', "deny")
        expect("authzen", url, "issue_refund", '{"amount": 1e999}', "unexpected_status")
    expect("authzen", url, "issue_refund", '{"amount": 101}', "fails open")

    cases = (CASES / "cases.yaml").read_text()
    with cerbos(cases) as url:
        expect("authzen", url, "mcp__shop__sees_every_fact", '{"amount": 5}', "allow")
        expect("authzen", url, "converted", '{"amount": "5"}', "allow")
        expect("authzen", url, "converted", '{"amount": "plenty"}', "deny")
        # An allow and a deny both match.
        expect("authzen", url, "deny_over_100", '{"amount": 101}', "deny")
        # The mistake that the manual warns of.
        expect("authzen", url, "deny_over_100", "{}", "allow")
    with cerbos(cases, strict=True) as url:
        expect("authzen", url, "deny_over_100", '{"amount": 5}', "allow")
        expect("authzen", url, "deny_over_100", "{}", "deny")


for check in (check_opa, check_cerbos):
    check()
    print(f"real engines: {check.__name__} ok")
