#!/usr/bin/env python3
# ruff: noqa: SIM905
"""gen_payloads.py OUTDIR SEED: seeded, made-up tool-call payloads.

Writes KIND_SIZE.jsonl, one compact UTF-8 JSON object per line. Each file holds many
different payloads so that a benchmark loop cannot teach the branch predictor one input.
"""

import base64
import json
import os
import random
import string
import sys
from collections.abc import Callable
from typing import Any

SIZES = {"small": (200, 256), "medium": (4_000, 32), "large": (200_000, 4)}  # bytes, variants
ALNUM = string.ascii_letters + string.digits
FIRST = "ana boris chidi dana emil farah goran hana ivo jun kira luis mei noor omar pia".split()
LAST = "alder brook castell dunmore eskew fenwick garrow holt ingram jessop kestrel lorne".split()
WORDS = (
    "the of and to a in that is for it we on with as was be this have from you at by not are our "
    "will they but can has been would about which when there after before because please thanks "
    "customer order refund invoice shipment account team meeting review update request report "
    "delivery warehouse payment support ticket contract schedule quarter budget project release "
    "confirmed delayed received approved attached expected discussed cancelled asked checked "
    "tomorrow yesterday morning already however between follow-up long-term risk-based bear "
    "it's don't we'll task desk number address manager supplier question problem details"
).split()
FOREIGN = [
    ("заказ клиент доставка счёт оплата пожалуйста завтра отчёт команда встреча и в на не что".split(), " ", ". "),
    ("注文 お客様 配送 請求書 確認 明日 会議 報告 の を に は が しました ください".split(), "", "。"),
    ("Bestellung Rückerstattung für über größer Lieferung der die und prüfen möchten Straße 👍".split(), " ", ". "),
    ("commande été livrée à déjà réunion équipe le la de et reçu problème après coût".split(), " ", ". "),
    ("طلب العميل فاتورة الدفع غدا تقرير فريق اجتماع في من على".split(), " ", ". "),
]
IDENT = "user item order result config client request index value buffer path count row cache task key".split()


def chars(r: random.Random, alphabet: str, n: int) -> str:
    return "".join(r.choices(alphabet, k=n))


def email(r: random.Random) -> str:
    return f"{r.choice(FIRST)}.{r.choice(LAST)}@example.{r.choice(['com', 'org', 'net'])}"


def phone(r: random.Random) -> str:
    return r.choice(["({}) 555-01{:02}", "{}-555-01{:02}", "+1 {} 555 01{:02}"]).format(
        r.randint(201, 989), r.randrange(100)
    )


def ssn(r: random.Random) -> str:
    return f"{r.randint(100, 665)}-00-{r.randint(1000, 9999)}"  # group 00 is never issued


def ident(r: random.Random) -> str:
    return "_".join(r.sample(IDENT, r.randint(1, 2)))


def card(r: random.Random) -> str:
    body = "400000" + chars(r, string.digits, 9)
    total = sum(sum(divmod(int(d) * (2 - i % 2), 10)) for i, d in enumerate(reversed(body)))
    n = body + str(-total % 10)
    return r.choice(["", " ", "-"]).join(n[i : i + 4] for i in range(0, 16, 4))


def api_key(r: random.Random) -> str:
    return r.choice(
        [
            "sk-" + chars(r, ALNUM, 40),
            "ghp_" + chars(r, ALNUM, 36),
            "sn_" + chars(r, ALNUM, 24),
            "AKIA" + chars(r, string.ascii_uppercase + string.digits, 16),
        ]
    )


def pii(r: random.Random) -> str:
    return r.choices([email, phone, card, ssn, api_key], [10, 4, 2, 1, 1])[0](r)


def prose(r: random.Random) -> str:
    w = r.choices(WORDS, k=r.randint(6, 20))
    if r.random() < 0.15:
        w.insert(
            r.randrange(1, len(w)), r.choice([str(r.randint(2, 2030)), f"${r.randint(5, 900)}.{r.randrange(100):02}"])
        )
    if r.random() < 0.07:
        w.insert(r.randrange(1, len(w)), pii(r))
    if r.random() < 0.4:
        w[r.randrange(len(w) - 1)] += ","
    s = " ".join(w)
    return s[0].upper() + s[1:] + (".\n\n" if r.random() < 0.2 else ". ")


def nonascii(r: random.Random) -> str:
    words, gap, stop = r.choice(FOREIGN)
    w = r.choices(words, k=r.randint(6, 16))
    if r.random() < 0.07:
        w.insert(r.randrange(1, len(w)), f" {pii(r)} ")
    return gap.join(w) + stop + ("\n" if r.random() < 0.2 else "")


def code(r: random.Random) -> str:
    a, b, c, x = ident(r), ident(r), ident(r), r.random()
    if x < 0.004:
        return f'API_KEY = "{api_key(r)}"\n'
    if x < 0.008:
        return f"# maintainer: {email(r)}\n"
    if x < 0.009:
        body = "\n".join(chars(r, ALNUM, 64) for _ in range(4))
        label = "PRIVATE" + " KEY"
        return f'PEM = """-----BEGIN {label}-----\n{body}\n-----END {label}-----"""\n'
    if x < 0.04:
        return r.choice(["@property\n", f'@app.route("/{a}/<id>")\n'])
    return (
        "    " * r.randint(0, 3)
        + r.choice(
            [
                f"def {a}(self, {b}, {c}=None):",
                f'{a} = self.{b}.get("{c}", {r.randrange(100)})',
                f"if {a} is not None and len({b}) > {r.randrange(64)}:",
                f"for {a} in {b}[1:-1]:",
                f"return {a} - {b}",
                f'raise ValueError(f"bad {a}: {{{b}!r}}\\n")',
                "# " + " ".join(r.choices(WORDS, k=6)),
                f"{a}.append({b})",
            ]
        )
        + "\n"
    )


def logs(r: random.Random) -> str:
    n, x = r.randrange, r.random()
    extra = f" user={email(r)}" if x < 0.04 else f" auth=Bearer {chars(r, ALNUM, 32)}" if x < 0.05 else ""
    return (
        f"2026-{n(1, 13):02}-{n(1, 29):02}{r.choice('T ')}{n(24):02}:{n(60):02}:{n(60):02}.{n(1000):03}Z "
        f"{r.choice(['INFO', 'INFO', 'WARN', 'ERROR'])} 192.0.2.{n(255)}:{n(1024, 65535)} GET /v1/{r.choice(IDENT)}/{n(10**7)} "
        f"{r.choice([200, 200, 404, 503])} {n(10**5)} {n(900)}.{n(100)}ms req={chars(r, '0123456789abcdef', 16)}"
        + (f" ts={1_780_000_000_000 + n(10**10)}" if r.random() < 0.3 else "")
        + extra
        + "\n"
    )


def row(r: random.Random) -> dict[str, Any]:
    return {
        "id": r.randrange(10**6),
        "name": f"{r.choice(FIRST)} {r.choice(LAST)}".title(),
        "contact": email(r) if r.random() < 0.2 else phone(r) if r.random() < 0.1 else None,
        "sku": f"{chars(r, string.ascii_uppercase, 3)}-{r.randrange(10**4):04}",
        "qty": r.randint(1, 40),
        "price": r.randrange(10**4) + r.choice([0.25, 0.49, 0.5, 0.99]),
        "date": f"2026-{r.randint(1, 12):02}-{r.randint(1, 28):02}",
        "status": r.choice(["paid", "open", "shipped", "refunded"]),
        "gift": r.random() < 0.1,
    }


def dump(v: object) -> str:
    return json.dumps(v, ensure_ascii=False, separators=(",", ":"))


def size(v: object) -> int:
    return len(dump(v).encode())


def fill(r: random.Random, piece: Callable[[random.Random], Any], room: int) -> list[Any]:
    """Pieces until their JSON size is as near to `room` as whole pieces allow (at least one)."""
    out: list[Any] = []
    while True:
        p = piece(r)
        n = size(p) + (-2 if isinstance(p, str) else 1)
        if out and n / 2 > room:
            return out
        out.append(p)
        room -= n


def payload(r: random.Random, kind: str, target: int) -> dict[str, Any]:
    heads: dict[str, tuple[dict[str, Any], str]] = {
        "prose": ({"to": email(r), "subject": " ".join(r.choices(WORDS, k=3))}, "body"),
        "code": ({"path": f"src/{ident(r)}.py", "overwrite": True}, "content"),
        "logs": ({"service": ident(r), "level": "info", "stream": "stdout"}, "lines"),
        "rows": ({"table": "orders", "upsert": False}, "rows"),
        "base64": ({"name": f"{ident(r)}.png", "mime": "image/png"}, "data"),
        "nonascii": ({"channel": r.choice(IDENT), "notify": True}, "text"),
    }
    head, field = heads[kind]
    body: object
    room = target - size({**head, field: ""})
    if kind == "base64":
        body = base64.b64encode(r.randbytes(room * 3 // 4)).decode()
    elif kind == "rows":
        body = fill(r, row, room)
    else:
        body = "".join(fill(r, {"prose": prose, "code": code, "logs": logs, "nonascii": nonascii}[kind], room))
    return {**head, field: body}


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    outdir, seed = sys.argv[1:]
    os.makedirs(outdir, exist_ok=True)
    for kind in ("prose", "code", "logs", "rows", "base64", "nonascii"):
        for name, (target, variants) in SIZES.items():
            r = random.Random(f"{seed}/{kind}/{name}")
            with open(os.path.join(outdir, f"{kind}_{name}.jsonl"), "w", encoding="utf-8", newline="\n") as f:
                f.writelines(dump(payload(r, kind, target)) + "\n" for _ in range(variants))


if __name__ == "__main__":
    main()
