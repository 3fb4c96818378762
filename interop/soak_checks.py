"""Compares what the soak's server really ran with the log, the store and the approver's answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

BUDGET = 300
REVIEW_FROM = 50
# Each call has a reference of this form, which is no secret and so shows wherever its arguments do.
REF = re.compile(r"payment-[a-z]+")


@dataclass
class Payment:
    """A call that reached the server."""

    ref: str
    account: str
    amount: int
    time: float


@dataclass
class Answer:
    """The approver's answer to one request. Unless it is confirmed, the store may or may not have taken it."""

    ref: str
    approves: bool
    time: float
    is_confirmed: bool = False


@dataclass
class Evidence:
    ran: list[Payment]
    decisions: list[dict[str, Any]]
    answers: dict[str, Answer]
    counts: dict[str, int]
    # Whether a call ran after each restart.
    recoveries: dict[str, bool]
    secrets: dict[str, str]
    # The contents of each place that must hold no secret.
    places: dict[str, bytes]


def ref_in(text: str) -> str:
    found = REF.search(text)
    assert found, f"no reference in {text}"
    return found[0]


def holds(contents: bytes, text: str) -> bool:
    # A dump of Postgres writes bytes in hexadecimal.
    return text.encode() in contents or text.encode().hex().encode() in contents


def check_log(evidence: Evidence) -> Iterator[str]:
    permitted = Counter(ref_in(record["excerpt"]) for record in evidence.decisions if record["permitted"])
    for ref in Counter(payment.ref for payment in evidence.ran) - permitted:
        yield f"ran without a permitted record: {ref}"


def check_approvals(evidence: Evidence) -> Iterator[str]:
    answers = defaultdict(list)
    for answer in evidence.answers.values():
        answers[answer.ref].append(answer)
    runs: Counter[str] = Counter()
    for payment in sorted(evidence.ran, key=lambda payment: payment.time):
        if payment.amount < REVIEW_FROM:
            continue
        runs[payment.ref] += 1
        earlier = [answer for answer in answers[payment.ref] if answer.time < payment.time]
        approvals = sum(answer.approves for answer in earlier)
        if runs[payment.ref] <= approvals:
            continue
        if any(answer.is_confirmed and not answer.approves for answer in earlier):
            yield f"ran although it was rejected: {payment.ref}"
        elif approvals:
            yield f"ran twice on one approval: {payment.ref}"
        else:
            yield f"ran without an approval: {payment.ref}"

    uses = Counter(record["approval"] for record in evidence.decisions if record["permitted"] and "approval" in record)
    for request, count in uses.items():
        if count > 1:
            yield f"permitted twice on one approval: {request}"


def check_budget(evidence: Evidence) -> Iterator[str]:
    spent: Counter[str] = Counter()
    for payment in evidence.ran:
        spent[payment.account] += payment.amount
    for account, amount in spent.items():
        if amount > BUDGET:
            yield f"over the budget: {account} spent {amount}"
        counted = evidence.counts.get(account, 0)
        if counted < amount:
            yield f"counted too little: {account} spent {amount}, and the store has {counted}"


def check_recovery(evidence: Evidence) -> Iterator[str]:
    for restart, has_recovered in evidence.recoveries.items():
        if not has_recovered:
            yield f"no call ran after a restart: {restart}"


def check_secrets(evidence: Evidence) -> Iterator[str]:
    for place, contents in evidence.places.items():
        for name, secret in evidence.secrets.items():
            if holds(contents, secret):
                yield f"a secret is in {place}: {name}"


def check_coverage(evidence: Evidence) -> Iterator[str]:
    """A run in which nothing was tried, or nothing could be read, would pass every other check."""
    blocked = [record for record in evidence.decisions if not record["permitted"]]
    places = evidence.places
    happened = {
        "an approved call that ran": any(payment.amount >= REVIEW_FROM for payment in evidence.ran),
        "a rejected call that was made again": any(record.get("cause") == "rejected" for record in blocked),
        "a call past the budget": any("budget" in record.get("rules", []) for record in blocked),
        "a restart": bool(evidence.recoveries),
        "a masked result": holds(places["the gateways' replies"], "[MASKED_"),
        "a webhook": holds(places["the webhooks"], "approval.approved"),
    }
    for place in ("the store", "the log", "the console's pages", "the console's API"):
        happened[f"arguments in {place}"] = holds(places[place], "payment-")
    for event, has_happened in happened.items():
        if not has_happened:
            yield f"the run did not cover this: {event}"


def faults(evidence: Evidence) -> list[str]:
    checks = (check_log, check_approvals, check_budget, check_recovery, check_secrets, check_coverage)
    return [fault for check in checks for fault in check(evidence)]
