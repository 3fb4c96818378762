#!/usr/bin/env python3
"""Drives gateways that share a store while they and the database are killed, then compares the records with what ran.

    interop/soak.py BINARY                                on SQLite
    .ci/postgres run interop/soak.py BINARY --postgres    on a private Postgres

The seed fixes the calls, the approver's answers and the order of the kills. How they interleave is up to the machine.
"""

import argparse
import base64
import itertools
import json
import os
import random
import shutil
import string
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from soak_checks import BUDGET, REVIEW_FROM, Answer, Evidence, Payment, faults, ref_in
from soak_gateway import PATIENCE, Gateway, Json
from soak_watchers import read_console, webhook_bodies

HERE = Path(__file__).resolve().parent
POSTGRES = HERE.parent / ".ci" / "postgres"
GATEWAYS = 3
CALLERS = 6
RUN = "soak"
# Each account is asked for about twice its budget, so the gateways race for the last of one again and again.
CALLS_PER_ACCOUNT = 30
SECONDS_PER_DATABASE_RESTART = 20
POLICY = f"""
version = 1
default = "allow"

[results]
mask = ["credentials", "credit_card", "email"]

[[rule]]
id = "large"
when = "args.amount >= {REVIEW_FROM}"
then = "review"

[[limit]]
id = "budget"
sum = "args.amount"
max = {BUDGET}
per = "args.account"
"""


def make_secrets(chance: random.Random) -> dict[str, str]:
    def noise(length: int) -> str:
        return "".join(chance.choices(string.ascii_letters + string.digits, k=length))

    return {
        "an argument's password": noise(20),
        "an argument's bearer token": noise(40),
        "an argument's database password": noise(20),
        "an argument's API key": "ghp" + "_" + noise(36),
        "a result's password": noise(20),
        "a result's API key": "ghp" + "_" + noise(36),
        "a result's address": noise(12).lower() + "@example.org",
    }


def in_letters(number: int) -> str:
    """Letters, since redaction may take digits for a phone number."""
    return "".join(string.ascii_lowercase[int(digit)] for digit in str(number))


class Soak:
    def __init__(self, binary: str, folder: Path, seed: int, is_postgres: bool) -> None:
        self.binary = binary
        self.folder = folder
        self.seed = seed
        self.is_postgres = is_postgres
        chance = random.Random(seed)
        self.secrets = make_secrets(chance)
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("SAFENODE_")}
        self.environment |= {
            "SAFENODE_STORE": os.environ["SAFENODE_TEST_POSTGRES"] if is_postgres else str(folder / "store.db"),
            "SAFENODE_SEAL_KEY": base64.b64encode(chance.randbytes(32)).decode(),
            "SAFENODE_WEBHOOK_SECRET": "whsec_" + base64.b64encode(chance.randbytes(32)).decode(),
        }
        self.started: list[Gateway] = []
        self.live: list[Gateway] = []
        self.numbers = itertools.count()
        self.replies: list[bool] = []
        self.calls: dict[str, Json] = {}
        # The calls that the approver took up last. Callers race to repeat them, before and after the answer.
        self.reviewed: deque[Json] = deque(maxlen=6)
        self.answers: dict[str, Answer] = {}
        self.recoveries: dict[str, bool] = {}
        self.kills = 0
        self.database_restarts = 0
        self.stopping = threading.Event()

    def safenode(self, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        command = [self.binary, *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=check, timeout=60)

    def prepare(self) -> None:
        (self.folder / "policy.toml").write_text(POLICY)
        result = {
            "password": self.secrets["a result's password"],
            "receipt": "Signed with " + self.secrets["a result's API key"],
            "payee": self.secrets["a result's address"],
        }
        (self.folder / "result.json").write_text(json.dumps(result))
        (self.folder / "ran.jsonl").touch()
        self.environment["SAFENODE_APPROVER_TOKEN"] = self.safenode("approvals", "add-approver", "ana").stdout.strip()

    def start_gateway(self) -> Gateway:
        folder = self.folder
        command = [self.binary, "mcp", "--policy", str(folder / "policy.toml"), "--on-review", "queue", "--run", RUN]
        command += ["--log", str(folder / "log.jsonl"), "--log-to-store", "--log-excerpts", "--server-name", "bank"]
        command += ["--", sys.executable, str(HERE / "soak_server.py")]
        command += [str(folder / "ran.jsonl"), str(folder / "result.json")]
        gateway = Gateway(command, self.environment)
        self.started.append(gateway)
        return gateway

    def new_call(self) -> Json:
        number = next(self.numbers)
        chance = random.Random(f"{self.seed} call {number}")
        call: Json = {
            "ref": f"payment-{in_letters(number)}",
            "account": f"shared-{in_letters(number // CALLS_PER_ACCOUNT)}",
            "amount": chance.randint(1, 40),
        }
        if chance.random() < 0.08:
            call["amount"] += REVIEW_FROM
            # A shared account is mostly spent by the time that the approval comes.
            if chance.random() < 0.7:
                call["account"] = f"own-{in_letters(number)}"
        plants: list[Json] = [
            {"password": self.secrets["an argument's password"]},
            {"headers": {"Authorization": "Bearer " + self.secrets["an argument's bearer token"]}},
            {"source": "postgres://app:" + self.secrets["an argument's database password"] + "@db.example.org/shop"},
            {"note": "Use " + self.secrets["an argument's API key"]},
        ]
        return call | chance.choice(plants)

    def pay(self, gateway: Gateway, call: Json) -> Json | None:
        reply = gateway.pay(call)
        self.replies.append(reply is not None)
        return reply

    def keep_calling(self, caller: int) -> None:
        chance = random.Random(f"{self.seed} caller {caller}")
        while not self.stopping.wait(chance.uniform(0, 0.04)):
            if self.reviewed and chance.random() < 0.4:
                call = chance.choice(self.reviewed)
            else:
                call = self.new_call()
                self.calls[call["ref"]] = call
            self.pay(chance.choice(self.live), call)

    def keep_answering(self) -> None:
        while not self.stopping.wait(0.1):
            # Both commands fail while the database is down. The request is then listed again.
            for line in self.safenode("approvals", "list", "--json", check=False).stdout.splitlines():
                if self.stopping.is_set():
                    return
                request = json.loads(line)["id"]
                if request not in self.answers:
                    ref = ref_in(line)
                    nth = sum(answer.ref == ref for answer in self.answers.values())
                    approves = random.Random(f"{self.seed} answer {ref} {nth}").random() < 0.7
                    self.answers[request] = Answer(ref, approves, time.monotonic())
                    self.reviewed.append(self.calls[ref])
                answer = self.answers[request]
                verb = "approve" if answer.approves else "reject"
                answer.is_confirmed |= self.safenode("approvals", verb, request, check=False).returncode == 0

    def recovers(self, gateway: Gateway) -> bool:
        """Whether a call that needs the store gets through to the server, and its result back."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            name = in_letters(next(self.numbers))
            reply = self.pay(gateway, {"ref": f"payment-{name}", "account": f"own-{name}", "amount": 1})
            if reply is None:
                return False
            if "result" in reply and not reply["result"].get("isError"):
                return True
            time.sleep(0.1)
        return False

    def restart_gateway(self, index: int) -> None:
        self.kills += 1
        status = self.live[index].process.poll()
        assert status is None, f"gateway {index} ended by itself with status {status}"
        self.live[index].kill()
        self.live[index] = self.start_gateway()
        self.recoveries[f"kill {self.kills}, gateway {index}"] = self.recovers(self.live[index])

    def restart_database(self) -> None:
        self.database_restarts += 1
        subprocess.run([POSTGRES, "crash"], check=True)
        for index, gateway in enumerate(self.live):
            self.recoveries[f"database restart {self.database_restarts}, gateway {index}"] = self.recovers(gateway)

    def keep_killing(self, seconds: float) -> None:
        chance = random.Random(f"{self.seed} kills")
        start = time.monotonic()
        database_is_due = min(seconds, SECONDS_PER_DATABASE_RESTART) / 2
        while time.monotonic() - start < seconds and all(self.recoveries.values()):
            time.sleep(chance.uniform(0.1, 1))
            self.restart_gateway(chance.randrange(GATEWAYS))
            if self.is_postgres and time.monotonic() - start >= database_is_due:
                self.restart_database()
                database_is_due += SECONDS_PER_DATABASE_RESTART

    def drive(self, seconds: float) -> None:
        try:
            self.live = [self.start_gateway() for _ in range(GATEWAYS)]
            with ThreadPoolExecutor(CALLERS + 1) as pool:
                tasks = [pool.submit(self.keep_calling, caller) for caller in range(CALLERS)]
                tasks.append(pool.submit(self.keep_answering))
                try:
                    self.keep_killing(seconds)
                finally:
                    self.stopping.set()
                for task in tasks:
                    task.result()
            # This one is left waiting, so that the console's queue has a card with secrets in it.
            # If the queue is full, it has such cards already.
            self.pay(self.live[0], self.new_call() | {"account": "own-last", "amount": REVIEW_FROM})
        finally:
            for gateway in self.started:
                gateway.kill()

    def store_contents(self) -> bytes:
        if self.is_postgres:
            return subprocess.run([POSTGRES, "dump"], check=True, stdout=subprocess.PIPE).stdout
        return b"".join(path.read_bytes() for path in self.folder.glob("store.db*"))

    def run(self, seconds: float) -> Evidence:
        self.prepare()
        with webhook_bodies(self.binary, self.environment) as bodies:
            self.drive(seconds)
        log = (self.folder / "log.jsonl").read_bytes()
        places = {
            # First, since SQLite drops its write-ahead log when a program closes the store.
            "the store": self.store_contents(),
            "the log": log,
            "the webhooks": b"".join(bodies),
            "the gateways' replies": b"".join(gateway.output for gateway in self.started),
            "the gateways' standard error": b"".join(gateway.errors for gateway in self.started),
        }
        places |= read_console(self.binary, self.environment, RUN, self.answers)
        records = []
        for line in log.splitlines():
            # A kill may tear a line. If its call ran even so, the comparison says so.
            with suppress(ValueError):
                records.append(json.loads(line))
        counts = map(json.loads, self.safenode("limits", "--json").stdout.splitlines())
        return Evidence(
            ran=[Payment(**json.loads(line)) for line in (self.folder / "ran.jsonl").read_text().splitlines()],
            decisions=[record for record in records if "permitted" in record],
            answers=self.answers,
            counts={count["key"]: int(count["used"]) for count in counts},
            recoveries=self.recoveries,
            secrets=self.secrets,
            places=places,
        )

    def summary(self, evidence: Evidence) -> str:
        confirmed = [answer for answer in self.answers.values() if answer.is_confirmed]
        figures = {
            "calls": len(self.replies),
            "ran": len(evidence.ran),
            "ran after review": sum(payment.amount >= REVIEW_FROM for payment in evidence.ran),
            "got no answer": self.replies.count(False),
            "gateways killed and restarted": self.kills,
            "database restarts": self.database_restarts,
            "approvals": sum(answer.approves for answer in confirmed),
            "rejections": sum(not answer.approves for answer in confirmed),
            "spent": sum(payment.amount for payment in evidence.ran),
            "counted": sum(evidence.counts.values()),
        }
        return ", ".join(f"{figure} {name}" for name, figure in figures.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("--postgres", action="store_true", help="use and restart the server of `.ci/postgres run`")
    parser.add_argument("--seconds", type=float, default=20, help="how long to make calls (default: 20)")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.postgres and "SAFENODE_TEST_POSTGRES_FOLDER" not in os.environ:
        parser.error("run --postgres under `.ci/postgres run`")

    folder = Path(tempfile.mkdtemp(prefix="safenode-soak-"))
    soak = Soak(options.binary, folder, options.seed, options.postgres)
    evidence = soak.run(options.seconds)
    print(f"soak on {'Postgres' if options.postgres else 'SQLite'}, seed {options.seed}: {soak.summary(evidence)}")
    if found := faults(evidence):
        sys.exit("\n".join([*found, f"The files are in {folder}"]))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
