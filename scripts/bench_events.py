"""From a change in the cloud to its alert, and the requests that checks make, through a proxy that delays each one."""

import contextlib
import http.client
import json
import queue
import sqlite3
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import standin

DELAY_SECONDS = 0.05
CHANGES = 20
KNOWN_OBJECTS = 1_000_000
EVENTS_TO_MATCH = 20_000
SQS_BATCH = 10

Answer = Callable[[BaseHTTPRequestHandler, bytes], tuple[int, dict[str, str], bytes]]


@contextlib.contextmanager
def serving(answer: Answer) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            status, headers, body = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response_only(status)
            for name, value in (headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            # A service that is stopped leaves in the middle of a request.
            with contextlib.suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_PUT = do_HEAD = do_DELETE = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class SlowCloud:
    """Passes each request on to moto after a delay, and counts them."""

    def __init__(self, env: standin.Env) -> None:
        self.moto = env["AWS_ENDPOINT_URL"].removeprefix("http://")
        self.requests: list[None] = []

    def answer(self, request: BaseHTTPRequestHandler, body: bytes) -> tuple[int, dict[str, str], bytes]:
        self.requests.append(None)
        time.sleep(DELAY_SECONDS)
        with contextlib.closing(http.client.HTTPConnection(self.moto)) as connection:
            connection.request(request.command, request.path, body, dict(request.headers))
            response = connection.getresponse()
            skipped = ("content-length", "connection", "transfer-encoding")
            headers = {name: value for name, value in response.getheaders() if name.lower() not in skipped}
            return response.status, headers, response.read()

    def cost(self, work: Callable[[], object]) -> tuple[float, int]:
        """Seconds and requests."""
        started, before = time.monotonic(), len(self.requests)
        work()
        return time.monotonic() - started, len(self.requests) - before


def envelope(parameters: dict[str, Any]) -> str:
    now = datetime.now(UTC).isoformat()
    record = {"eventName": "PutRetentionPolicy", "eventTime": now, "userAgent": "console", "awsRegion": "us-east-1"}
    record["eventSource"] = "logs.amazonaws.com"
    author = {"userIdentity": {"arn": "arn:aws:iam::123456789012:user/dana"}}
    return json.dumps({"detail": record | author | {"requestParameters": parameters}})


class Service:
    def __init__(self, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}"

    def call(self, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/v1/{path}", data, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request) as answer:
            return json.load(answer)

    def finished(self, path: str) -> Any:
        while (job := self.call(path))["finished_at"] is None:
            time.sleep(0.2)
        if job["error"]:
            raise SystemExit(job["error"])
        return job

    def check(self) -> None:
        self.finished(f"checks/{self.call('workspaces/app/checks', {})['id']}")

    def events_taken_in(self) -> int:
        with urllib.request.urlopen(f"{self.url}/metrics") as answer:
            lines = answer.read().decode().splitlines()
        return sum(int(line.split()[-1]) for line in lines if line.startswith("anchorwatch_events_total"))


@contextlib.contextmanager
def service(program: Path, folder: Path, env: standin.Env, tables: str) -> Iterator[Service]:
    scratch, port = Path(env["HOME"]), standin.free_port()
    workspace = f'[[workspace]]\nname = "app"\npath = "{folder}"\nschedule = "7d"\n'
    (scratch / "events.toml").write_text(f'listen = "127.0.0.1:{port}"\n{workspace}{tables}')
    with standin.server([str(program), "serve", "--config", str(scratch / "events.toml")], port, env, scratch / "log"):
        standin.wait_until_ready(port)
        yield Service(port)


def to_the_alert(
    program: Path, folder: Path, env: standin.Env, scans: Callable[[standin.Env], dict[str, Callable[[], object]]]
) -> None:
    """`scans` gives the other ways to check the folder, in an environment."""
    cloud, alerts = SlowCloud(env), queue.Queue[None]()
    logs, sqs = standin.client("logs", env), standin.client("sqs", env)
    url = sqs.create_queue(QueueName="events")["QueueUrl"]

    def receive(_request: BaseHTTPRequestHandler, _body: bytes) -> tuple[int, dict[str, str], bytes]:
        alerts.put(None)
        return 200, {}, b""

    def change(number: int) -> str:
        group = f"{folder.name}-{number}"
        logs.put_retention_policy(logGroupName=group, retentionInDays=5)
        return group

    def announce(group: str) -> None:
        sqs.send_message(QueueUrl=url, MessageBody=envelope({"logGroupName": group}))
        alerts.get(timeout=120)

    with serving(cloud.answer) as proxy, serving(receive) as hook:
        slow = env | {"AWS_ENDPOINT_URL": proxy}
        costs = {name: cloud.cost(scan) for name, scan in scans(slow).items()}
        tables = f'[[channel]]\nname = "hook"\ntype = "webhook"\nurl = "{hook}"\n'
        with service(program, folder, slow, f'{tables}[[event_source]]\ntype = "sqs"\nurl = "{url}"\n') as running:
            while not running.call("checks")["items"]:
                time.sleep(0.2)
            running.finished("checks/1")
            alerts.get(timeout=60)
            events = []
            for number in range(CHANGES):
                group = change(number)
                events.append(cloud.cost(lambda: announce(group)))  # noqa: B023
            seconds = sorted(seconds for seconds, _ in events)[round(CHANGES * 0.95) - 1]
            costs["An event to its alert, at the 95th percentile"] = seconds, max(requests for _, requests in events)

            running.check()
            logs.put_retention_policy(logGroupName=f"{folder.name}-0", retentionInDays=7)
            costs["A check with news"] = cloud.cost(running.check)
            finding = running.call("findings?state=open")["items"][0]["id"]

            def fix() -> None:
                asked = running.call(f"findings/{finding}/fixes", {"strategy": "ignore"})
                if running.finished(f"fixes/{asked['id']}")["result"]["outcome"] != "verified":
                    raise SystemExit("the fix was not verified")

            costs["A proved fix"] = cloud.cost(fix)

    plain_requests = next(iter(costs.values()))[1]
    print("| | Wall | Requests | Requests, in plain plans |\n|---|--:|--:|--:|")
    for name, (wall, requests) in costs.items():
        print(f"| {name} | {wall:.1f} s | {requests:,} | {requests / plain_requests:.2f} |", flush=True)


def matching(program: Path, env: standin.Env, _rounds: int) -> None:
    """Each event has ten texts, and one in ten names a watched object. moto is too slow to be the queue."""
    folder = Path(env["HOME"], "app")
    folder.mkdir()
    (folder / "main.tf").write_text('resource "terraform_data" "one" {}\noutput "id" { value = terraform_data.one.id }')
    standin.run(["terraform", "apply", "-auto-approve"], folder, env)
    watched = standin.run(["terraform", "output", "-raw", "id"], folder, env)
    batches: list[bytes] = []

    def answer(request: BaseHTTPRequestHandler, _body: bytes) -> tuple[int, dict[str, str], bytes]:
        if not request.headers["x-amz-target"].endswith("ReceiveMessage"):
            return 200, {}, b"{}"
        if not batches:
            time.sleep(0.05)
        return 200, {}, batches.pop() if batches else b"{}"

    def message(number: int) -> dict[str, str]:
        texts = [f"thing-{number}-{text}" for text in range(9)] + [watched if number % 10 == 0 else f"other-{number}"]
        return {"ReceiptHandle": str(number), "Body": envelope({"items": texts})}

    with (
        serving(answer) as url,
        service(program, folder, env, f'[[event_source]]\ntype = "sqs"\nurl = "{url}/q"\n') as running,
    ):
        running.check()
        with contextlib.closing(sqlite3.connect(Path(env["HOME"], "data/anchorwatch.db"), timeout=60)) as store, store:
            store.execute(
                """WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
                INSERT INTO handles SELECT lower(hex(randomblob(16))) AS digest, '', '', 1, 'a.b' || (n / 2), ''
                FROM numbers ORDER BY digest""",
                [2 * KNOWN_OBJECTS],
            )
        starts = range(0, EVENTS_TO_MATCH, SQS_BATCH)
        ready = [json.dumps({"Messages": [message(start + n) for n in range(SQS_BATCH)]}).encode() for start in starts]
        batches.extend(ready)
        started = time.monotonic()
        while running.events_taken_in() < EVENTS_TO_MATCH:
            time.sleep(0.1)
        rate = EVENTS_TO_MATCH / (time.monotonic() - started)
        print(f"\nEvents fetched, matched and stored a second, with {KNOWN_OBJECTS:,} known objects: {rate:,.0f}")
