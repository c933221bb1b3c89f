"""The demo's reverts: one that the guard refuses after a second change, and one that puts the drift right."""

import contextlib
import json
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import standin

LOG_GROUP = "/shop/orders"


@contextlib.contextmanager
def pipeline(program: Path, scratch: Path, env: standin.Env) -> Iterator[str]:
    """Yields the stand-in pipeline's URL."""
    command = [sys.executable, "-B", str(Path(__file__).parent / "demo_pipeline.py"), str(program)]
    with subprocess.Popen(command, cwd=scratch, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def call(port: int, path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/api/v1/{path}", data, {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request) as answer:
        return json.load(answer)


def wait_for(port: int, revert: Any, status: str) -> Any:
    """Also returns once the revert has ended in another way."""
    while revert["status"] != status and not revert["finished_at"]:
        time.sleep(0.3)
        revert = call(port, f"reverts/{revert['id']}")
    return revert


def revert_twice(port: int, env: standin.Env) -> None:
    findings = call(port, "findings?state=open")["items"]
    finding = next(finding for finding in findings if finding["object"]["name"] == LOG_GROUP)
    for is_changed_again in (True, False):
        revert = wait_for(port, call(port, f"findings/{finding['id']}/reverts", {}), "waiting")
        if revert["status"] == "waiting":
            print(f"\n{datetime.now():%T} Approving the revert of {finding['address']}", flush=True)
            if is_changed_again:
                print("  Somebody changes it again before the pipeline runs.", flush=True)
                standin.client("logs", env).put_retention_policy(logGroupName=LOG_GROUP, retentionInDays=1)
            approved = call(port, f"reverts/{revert['id']}/approve", {"digest": revert["plan"]["digest"]})
            revert = wait_for(port, approved, "succeeded")
        print(f"\n{datetime.now():%T} The revert has ended as {revert['status']}. {revert['note']}", flush=True)
