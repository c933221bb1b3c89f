"""A stand-in for a user's pipeline: takes signed orders, and runs the real `apply` behind `guard`.

Each workspace lies in the folder of its name, under the current one. PIPELINE_SECRET holds the secret.
It prints its URL.
"""

import base64
import hmac
import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

Order = dict[str, Any]

GUARD_REFUSED = 2
program, secret = sys.argv[1], os.environ["PIPELINE_SECRET"]
runs = ThreadPoolExecutor(1)
taken: set[str] = set()


def report(order: Order, status: str) -> None:
    body = json.dumps({"revert": order["revert"], "status": status}).encode()
    request = urllib.request.Request(order["report_url"], body, {"Authorization": f"Bearer {secret}"})
    urllib.request.urlopen(request).close()


def apply(order: Order, scratch: Path) -> str:
    def run_tool(*words: str | Path) -> bytes:
        return subprocess.run(
            [order["tool"], *words], cwd=order["workspace"], stdout=subprocess.PIPE, check=True
        ).stdout

    plan, shown = scratch / "plan", scratch / "plan.json"
    run_tool("plan", "-input=false", f"-out={plan}", *(f"-target={target}" for target in order["targets"]))
    shown.write_bytes(run_tool("show", "-json", plan))
    guard = [program, "guard", f"--plan={shown}", f"--digest={order['digest']}", f"--expires-at={order['expires_at']}"]
    code = subprocess.run(guard, stdout=sys.stderr).returncode
    if code:
        return "refused" if code == GUARD_REFUSED else "failed"
    run_tool("apply", "-input=false", plan)
    return "succeeded"


def run(order: Order) -> None:
    report(order, "running")
    status = "failed"
    try:
        with tempfile.TemporaryDirectory() as scratch:
            status = apply(order, Path(scratch))
    finally:
        report(order, status)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body, order_id = self.rfile.read(int(self.headers["Content-Length"])), self.headers["webhook-id"]
        signed = f"{order_id}.{self.headers['webhook-timestamp']}.".encode() + body
        signature = base64.b64encode(hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256"))
        is_signed = hmac.compare_digest(f"v1,{signature.decode()}", self.headers["webhook-signature"])
        # An order whose answer was lost comes again under the same id.
        if is_signed and order_id not in taken:
            taken.add(order_id)
            runs.submit(run, json.loads(body)["data"])
        self.send_response_only(204 if is_signed else 403)
        self.end_headers()


with HTTPServer(("127.0.0.1", 0), Handler) as server:
    print(f"http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
