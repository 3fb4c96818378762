"""The soak's MCP server: soak_server.py LEDGER RESULT. It appends each call to LEDGER, and answers with RESULT's text."""

import json
import sys
import time
from pathlib import Path
from typing import Any


def answer(request: dict[str, Any], ledger: Path, result: str) -> dict[str, Any]:
    if request["method"] == "initialize":
        version = request["params"]["protocolVersion"]
        return {
            "protocolVersion": version,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "bank", "version": "1"},
        }
    if request["method"] != "tools/call":
        return {}
    arguments = request["params"]["arguments"]
    entry = {key: arguments[key] for key in ("ref", "account", "amount")}
    entry["time"] = time.monotonic()
    # One unbuffered write, since many servers share the file.
    with ledger.open("ab", buffering=0) as file:
        file.write(json.dumps(entry).encode() + b"\n")
    # The pause lets a kill fall between a call's effect and its answer.
    time.sleep(0.002)
    return {"content": [{"type": "text", "text": result}], "isError": arguments["amount"] % 7 == 0}


def main() -> None:
    ledger = Path(sys.argv[1])
    result = Path(sys.argv[2]).read_text()
    for line in sys.stdin:
        if not line.endswith("\n"):
            return  # The gateway was killed in the middle of this line.
        request = json.loads(line)
        if "id" not in request:
            continue
        reply = {"jsonrpc": "2.0", "id": request["id"], "result": answer(request, ledger, result)}
        try:
            with open(sys.stdout.fileno(), "w", closefd=False) as output:
                output.write(json.dumps(reply) + "\n")
        except BrokenPipeError:
            pass  # Calls that a killed gateway has already sent still run.


if __name__ == "__main__":
    main()
