"""python_sdk.py URL PAYLOADS IN_FLIGHT: the official SDK's CPU time for one evaluate call, in nanoseconds."""

import asyncio
import json
import sys
import time
from pathlib import Path

from safenode_sdk import AsyncSafeNode, SafeNode

URL, IN_FLIGHT = sys.argv[1], int(sys.argv[3])
PAYLOADS = [json.loads(line) for line in Path(sys.argv[2]).read_text("utf-8").splitlines()]
CALLS = 640


def blocking() -> float:
    client = SafeNode("bench", base_url=URL, on_unavailable="raise")
    client.evaluate("warm_up")
    start = time.process_time_ns()
    for n in range(CALLS):
        client.evaluate("send_email", PAYLOADS[n % len(PAYLOADS)])
    return (time.process_time_ns() - start) / CALLS


async def concurrent() -> float:
    client = AsyncSafeNode("bench", base_url=URL, on_unavailable="raise", timeout=30, connect_timeout=30)

    async def worker(calls: int) -> None:
        for n in range(calls):
            await client.evaluate("send_email", PAYLOADS[n % len(PAYLOADS)])

    await asyncio.gather(*(worker(1) for _ in range(IN_FLIGHT)))
    start = time.process_time_ns()
    await asyncio.gather(*(worker(CALLS // IN_FLIGHT) for _ in range(IN_FLIGHT)))
    return (time.process_time_ns() - start) / CALLS


print(blocking() if IN_FLIGHT == 1 else asyncio.run(concurrent()))
