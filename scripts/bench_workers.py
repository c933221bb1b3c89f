"""Whether one server keeps up with many workspaces, over the real NATS. The workers replay one real check's facts."""

import asyncio
import hashlib
import json
import random
import re
import sqlite3
import statistics
import time
import zlib
from pathlib import Path
from typing import Any

import nats
import psutil
import standin

WORKSPACES, POOLS, SLOTS_EACH = 10_000, 10, 50
SECONDS_PER_CHECK = 4
SECONDS_PER_TURN = 300
WIRE_VERSION = b"\x02"
CHECKS_PER_YEAR = 365 * 24 * 12
DIGEST = re.compile(r'"(?!0{32})[0-9a-f]{32}"')


def real_facts(program: Path, folder: Path, env: standin.Env) -> str:
    data, port = Path(env["HOME"], "real"), standin.free_port()
    command = [str(program), "serve", str(folder), "--listen", f"127.0.0.1:{port}", "--data-dir", str(data)]
    with standin.server(command, port, env, data.with_suffix(".log")):
        database = sqlite3.connect(data / "anchorwatch.db")
        while not database.execute("SELECT 1 FROM checks WHERE finished_at").fetchone():
            time.sleep(1)
        return str(database.execute("SELECT body FROM observations").fetchone()[0])


def answer(order: Any, facts: str, chance: random.Random) -> Any:
    """One workspace in ten starts drifted, and one later check in a hundred brings news."""
    name, task = order["workspace"], order["task"]["check"]
    revision = {"url": "https://git.example.com/acme/infra.git", "branch": "main", "commit": "c" * 40, "folder": name}
    outcome = {"seen": "unchanged", "fingerprint": task["previous"], "revision": revision}
    if task["previous"] is None or chance.random() < 0.01:
        own = json.loads(DIGEST.sub(lambda found: f'"{hashlib.md5((name + found[0]).encode()).hexdigest()}"', facts))
        is_drifted = chance.random() < 0.1 if task["previous"] is None else not task["memories"]
        outcome["seen"] = {"facts": own if is_drifted else own | {"cases": []}}
        outcome["fingerprint"] = {"values": chance.randbytes(16).hex(), "saved_plan": None}
    return {"checked": outcome}


async def work(url: str, facts: str, seconds: float) -> None:
    client, chance = await nats.connect(url), random.Random(1)
    streams = client.jetstream()

    async def slot(pool: str) -> None:
        jobs = await streams.pull_subscribe_bind("main", f"anchorwatch_jobs_{pool}")
        while True:
            try:
                (job,) = await jobs.fetch(1, timeout=30)
            except TimeoutError:
                continue
            for _ in range(SECONDS_PER_CHECK):
                await client.publish(job.subject.replace(".jobs.", ".progress."), b"plan")
                await job.in_progress()
                await asyncio.sleep(1)
            report = json.dumps(answer(json.loads(zlib.decompress(job.data[1:])), facts, chance)).encode()
            subject, headers = job.subject.replace(".jobs.", ".reports."), {"Anchorwatch-Part": "0 1 whole"}
            await streams.publish(subject, WIRE_VERSION + zlib.compress(report), headers=headers)
            await job.ack()

    slots = asyncio.gather(*(slot(f"p{pool}") for pool in range(POOLS) for _ in range(SLOTS_EACH)))
    if (await asyncio.wait([slots], timeout=seconds))[0]:
        slots.result()
    await client.close()
    slots.cancel()
    await asyncio.gather(slots, return_exceptions=True)


def workers(program: Path, folder: Path, env: standin.Env) -> None:
    facts, scratch = real_facts(program, folder, env), Path(env["HOME"])
    port, nats_port, config = standin.free_port(), standin.free_port(), scratch / "anchorwatch.toml"
    url, table = (
        f"nats://127.0.0.1:{nats_port}",
        '[[workspace]]\nname = "w{}"\npath = "."\nschedule = "5m"\npool = "p{}"',
    )
    tables = [table.format(number, number % POOLS) for number in range(WORKSPACES)]
    config.write_text("\n".join([f'listen = "127.0.0.1:{port}"\nqueue.nats_url = "{url}"', *tables]))
    queue = ["nats-server", "-js", "-sd", str(scratch), "-a", "127.0.0.1", "-p", str(nats_port)]
    with (
        standin.server(queue, nats_port, env, scratch / "nats.log"),
        standin.server([str(program), "serve", "--config", str(config)], port, env, scratch / "log") as service,
    ):
        standin.wait_until_ready(port)
        asyncio.run(work(url, facts, 2 * SECONDS_PER_TURN))
        process, database = psutil.Process(service.pid), sqlite3.connect(scratch / "data/anchorwatch.db")
        cpu, resident = sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6
        now = time.time() * 1000

    def one(query: str, *values: float) -> float:
        return float(database.execute(query, values).fetchone()[0])

    # First checks put some second ones off, so the rate is steady only after a turn and a half.
    since = now - SECONDS_PER_TURN / 2 * 1000
    rows = database.execute("SELECT finished_at - queued_at FROM checks WHERE finished_at > ?", (since,))
    waits = [row[0] / 1000 - SECONDS_PER_CHECK for row in rows]
    checks = one("SELECT count(*) FROM checks")
    per_check = one("SELECT sum(pgsize) FROM dbstat WHERE name LIKE 'checks%'") / checks
    figures = {
        "Checks recorded a second, of 33.3 due": f"{len(waits) / (SECONDS_PER_TURN / 2):.1f}",
        "Failed": f"{one('SELECT count(*) FROM checks WHERE error IS NOT NULL'):.0f}",
        "Queued to recorded, less the check itself: median": f"{statistics.median(waits):.2f} s",
        "The same, 99th percentile": f"{statistics.quantiles(waits, n=100)[-1]:.2f} s",
        "The server's CPU for each check": f"{cpu / checks * 1000:.1f} ms",
        "The server's memory": f"{resident:.0f} MB",
        "Stored for each check": f"{per_check:.0f} bytes, or {per_check * CHECKS_PER_YEAR / 1e6:.0f} MB a year",
    }
    print(f"\n| {WORKSPACES:,} workspaces, every five minutes | |\n|---|--:|")
    print("\n".join(f"| {name} | {figure} |" for name, figure in figures.items()))
