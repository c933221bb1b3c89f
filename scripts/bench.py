"""Measures what a check costs, and prints Markdown tables. docs/benchmarks.md has the method."""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import bench_events
import bench_lists
import bench_pages
import bench_unmanaged
import bench_workers
import measure
import psutil
import standin

CONCURRENCY = 2
RESOURCES_PER_UNIT = 10
BASELINE = "`init`, `plan`, `show -json`"
IDLE_WORKSPACES = 1000


@dataclass
class Fleet:
    """Each way to check it returns how many workspaces it reports."""

    program: Path
    folders: list[Path]
    env: standin.Env

    def each(self, check: Callable[[Path], bool]) -> int:
        with ThreadPoolExecutor(CONCURRENCY) as pool:
            return sum(pool.map(check, self.folders))

    def report(self, *command: str | Path) -> Any:
        """These tools exit with an error when they find drift."""
        done = subprocess.run(command, cwd=self.folders[0].parent, env=self.env, capture_output=True, text=True)
        if "{" not in done.stdout:
            raise SystemExit(f"{command[0]} gave no report:\n{done.stdout}{done.stderr}")
        return json.JSONDecoder(strict=False).raw_decode(done.stdout, done.stdout.index("{"))[0]

    def plan(self, folder: Path) -> Any:
        standin.run(["terraform", "init", "-input=false"], folder, self.env)
        standin.run(["terraform", "plan", "-input=false", "-out=plan"], folder, self.env)
        plan = json.loads(standin.run(["terraform", "show", "-json", "plan"], folder, self.env))
        (folder / "plan").unlink()
        return plan

    def baseline(self) -> int:
        return self.each(lambda folder: self.plan(folder)["applyable"])

    def tfdrift(self) -> int:
        summary = self.report("tfdrift", "scan", f"--workers={CONCURRENCY}", "--format=json")["summary"]
        if summary["has_errors"]:
            raise SystemExit("tfdrift could not plan a workspace")
        return int(summary["workspaces_with_drift"])

    def drifty(self) -> int:
        return self.each(lambda folder: self.report("drifty", "scan", "-w", folder, "-o", "json")["total"] > 0)

    def warm(self) -> int:
        report = self.report(self.program, "check", "--format=json", f"--concurrency={CONCURRENCY}", *self.folders)
        for workspace in report["workspaces"]:
            if workspace["error"]:
                raise SystemExit(workspace["error"])
        return sum(workspace["status"] == "drifted" for workspace in report["workspaces"])

    def cold(self) -> int:
        shutil.rmtree(Path(self.env["HOME"]) / ".cache/anchorwatch", ignore_errors=True)
        return self.warm()


def build(program: Path, env: standin.Env, workspaces: int, resources: int) -> Fleet:
    """Applies a fleet, and drifts every other workspace."""
    fleet = Fleet(program, [Path(env["HOME"], "fleet", f"team{number}") for number in range(workspaces)], env)

    def apply(folder: Path) -> bool:
        shutil.copytree(Path(__file__).parent / "bench_fleet", folder)
        units = resources // RESOURCES_PER_UNIT
        (folder / "terraform.tfvars").write_text(f'name = "{folder.name}"\nunits = {units}\n')
        standin.run(["terraform", "init"], folder, env)
        # The second apply stores what the first one's later resources changed on its earlier ones.
        standin.run(["terraform", "apply", "-auto-approve"], folder, env)
        standin.run(["terraform", "apply", "-auto-approve"], folder, env)
        return True

    fleet.each(apply)
    for folder in fleet.folders[::2]:
        standin.client("logs", env).put_retention_policy(logGroupName=f"{folder.name}-0", retentionInDays=3)
    return fleet


def race(program: Path, env: standin.Env, rounds: int, workspaces: int, resources: int) -> None:
    fleet = build(program, env, workspaces, resources)
    checks = {
        BASELINE: fleet.baseline,
        "`tfdrift scan`": fleet.tfdrift,
        "`drifty scan`": fleet.drifty,
        "anchorwatch, cold": fleet.cold,
        "anchorwatch, warm": fleet.warm,
    }
    reported: dict[str, int] = {}

    def run(name: str) -> None:
        reported[name] = checks[name]()

    costs = measure.compare({name: partial(run, name) for name in checks}, rounds)
    print(f"\n{workspaces} workspaces of {resources} resources, {workspaces // 2} of them drifted:\n")
    print("| | Wall | CPU | Peak memory | moto's CPU | Wall, against warm | Reported |\n|---|--:|--:|--:|--:|--:|--:|")
    for name, cost in costs.items():
        against_warm = cost.wall / costs["anchorwatch, warm"].wall
        print(f"| {name} | {cost} | {cost.cloud_cpu:.2f} s | {against_warm:.1f}× | {reported[name]} |")


def multiplied(plan: Any, copies: int) -> str:
    """A real plan, as if each of its resources had this `count`."""

    def instances(resources: list[Any]) -> list[Any]:
        texts = [json.dumps(resource) for resource in resources]
        return [
            json.loads(text.replace("[0]", f"[{index}]").replace("team0-0", f"team0-{index}")) | {"index": index}
            for text in texts
            for index in range(copies)
        ]

    large = json.loads(json.dumps(plan))
    for module in (large["planned_values"]["root_module"], large["prior_state"]["values"]["root_module"]):
        module["resources"] = instances(module["resources"])
    for changes in ("resource_changes", "resource_drift"):
        large[changes] = instances(large[changes])
    return json.dumps(large, separators=(",", ":"))


def own_share(program: Path, env: standin.Env, rounds: int) -> None:
    fleet = build(program, env, 1, RESOURCES_PER_UNIT)
    plan, file = fleet.plan(fleet.folders[0]), Path(env["HOME"], "plan.json")
    command: list[str | Path] = [program, "check", "--format=json", "--plan", file, fleet.folders[0]]
    print("\n| Resources | Plan JSON | Wall | CPU | Peak memory | Findings |\n|--:|--:|--:|--:|--:|--:|")
    for resources in (5000, 50000):
        file.write_text(multiplied(plan, resources // RESOURCES_PER_UNIT))
        cost = measure.compare({"": lambda: subprocess.run(command, env=env, stdout=subprocess.DEVNULL)}, rounds)[""]
        findings = len(fleet.report(*command)["workspaces"][0]["findings"])
        print(f"| {resources:,} | {file.stat().st_size / 1e6:.0f} MB | {cost} | {findings:,} |")


def idle(program: Path, env: standin.Env, _rounds: int) -> None:
    scratch, port = Path(env["HOME"]), standin.free_port()
    folder, config = scratch / "workspace", scratch / "anchorwatch.toml"
    folder.mkdir()
    (folder / "main.tf").write_text('resource "terraform_data" "one" {}\n')
    standin.run(["terraform", "apply", "-auto-approve"], folder, env)
    tables = [f'[[workspace]]\nname = "w{n}"\npath = "workspace"\nschedule = "7d"' for n in range(IDLE_WORKSPACES)]
    config.write_text("\n".join([f'listen = "127.0.0.1:{port}"', *tables]))

    def statuses() -> set[str]:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/v1/workspaces?limit=1000") as answer:
            return {workspace["status"] for workspace in json.load(answer)["items"]}

    with standin.server([str(program), "serve", "--config", str(config)], port, env, scratch / "log") as service:
        while statuses() != {"clean"}:
            if "failed" in statuses():
                raise SystemExit((scratch / "log").read_text())
            time.sleep(10)
        memory = psutil.Process(service.pid).memory_info()
        print(f"\nAn idle service with {IDLE_WORKSPACES:,} workspaces, each checked once:", end=" ")
        print(f"{memory.rss / 1e6:.0f} MB resident, of which {memory.shared / 1e6:.0f} MB are mapped files.")


def workers(program: Path, env: standin.Env, _rounds: int) -> None:
    bench_workers.workers(program, build(program, env, 1, RESOURCES_PER_UNIT).folders[0], env)


def events(program: Path, env: standin.Env, _rounds: int, resources: int) -> None:
    fleet = build(program, env, 1, resources)
    folder = fleet.folders[0]

    def scans(slow: standin.Env) -> dict[str, Callable[[], object]]:
        delayed = replace(fleet, env=slow)
        plan = partial(standin.run, ["terraform", "plan", "-input=false"], folder, slow)
        return {"`terraform plan`": plan, "`tfdrift scan`": delayed.tfdrift, "`drifty scan`": delayed.drifty}

    print(f"\n{resources:,} resources, with {bench_events.DELAY_SECONDS * 1000:.0f} ms for each request:\n")
    bench_events.to_the_alert(program, folder, env, scans)


PARTS: dict[str, Callable[[Path, standin.Env, int], None]] = {
    "small": partial(race, workspaces=4, resources=10),
    "large": partial(race, workspaces=2, resources=200),
    "own": own_share,
    "lists": bench_lists.lists,
    "idle": idle,
    "pages": bench_pages.pages,
    "workers": workers,
    "events-small": partial(events, resources=200),
    "events-large": partial(events, resources=2000),
    "matching": bench_events.matching,
    "unmanaged": bench_unmanaged.unmanaged,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone; may be repeated")
    parser.add_argument("--rounds", type=int, default=3, help="rounds, of which the median counts")
    arguments = parser.parse_args()
    for part in arguments.only or PARTS:
        with tempfile.TemporaryDirectory(prefix="anchorwatch-bench-") as scratch, standin.aws(Path(scratch)) as env:
            PARTS[part](arguments.program.resolve(), env, arguments.rounds)


if __name__ == "__main__":
    main()
