"""Applies the sample estate, changes it behind OpenTofu's back, and starts the service on it."""

import argparse
import base64
import contextlib
import json
import os
import queue
import shutil
import signal
import tempfile
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import demo_revert
import standin

TEAMS = {"network": "core", "platform": "shop", "dns": "core", "legacy": "shop"}
APPLIED = ["network", "platform", "dns"]
LISTING = """
settle = "5s"
unmanaged = true
unmanaged_schedule = "1m"
unmanaged_types = ["aws_iam_*", "aws_security_group", "aws_vpc", "aws_subnet", "aws_cloudwatch_log_group"]"""
SECONDS_BETWEEN_SCANS = 45
SECONDS_TO_THE_CLICK = 10
SECONDS_TO_FIRST_ALERT = 300
alerts: queue.Queue[dict[str, Any]] = queue.Queue()
baseline_taken = threading.Event()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()
        if body["type"] == "findings.updated":
            alerts.put(body)
        elif body["type"] == "digest":
            baseline_taken.set()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def drift(scratch: Path, env: standin.Env) -> None:
    ec2 = standin.client("ec2", env)
    (group,) = ec2.describe_security_groups(Filters=[{"Name": "group-name", "Values": ["shop"]}])["SecurityGroups"]
    ec2.authorize_security_group_ingress(
        GroupId=group["GroupId"], IpProtocol="tcp", FromPort=5432, ToPort=5432, CidrIp="0.0.0.0/0"
    )
    ec2.create_tags(Resources=[group["VpcId"]], Tags=[{"Key": "CostCentre", "Value": "4711"}])
    standin.client("logs", env).put_retention_policy(logGroupName="/shop/orders", retentionInDays=3)
    standin.client("ecr", env).delete_repository(repositoryName="shop")
    iam = standin.client("iam", env)
    policy = iam.get_role_policy(RoleName="checkout", PolicyName="checkout")["PolicyDocument"]
    policy["Statement"][0]["Action"].append("s3:*")
    iam.put_role_policy(RoleName="checkout", PolicyName="checkout", PolicyDocument=json.dumps(policy))
    iam.create_user(UserName="former-colleague")
    (scratch / "platform/refunds.tf").write_text('resource "aws_sns_topic" "refunds" {\n  name = "refunds"\n}\n')


def use_the_launch_wizard(env: standin.Env) -> None:
    """Waits for the first listing, so that the group is news and not a part of the baseline."""
    baseline_taken.wait()
    ec2 = standin.client("ec2", env)
    group = ec2.create_security_group(GroupName="launch-wizard-1", Description="launch-wizard-1 created")
    ec2.authorize_security_group_ingress(
        GroupId=group["GroupId"], IpProtocol="tcp", FromPort=22, ToPort=22, CidrIp="0.0.0.0/0"
    )


def click_in_the_console(env: standin.Env) -> None:
    """Changes a role, and sends the event that CloudTrail would. The stand-in makes none."""
    time.sleep(SECONDS_TO_THE_CLICK)
    standin.client("iam", env).update_role(RoleName="checkout", MaxSessionDuration=43200)
    record = {
        "eventName": "UpdateRole",
        "eventSource": "iam.amazonaws.com",
        "eventTime": datetime.now(UTC).isoformat(),
        "userAgent": "console",
        "sourceIPAddress": "192.0.2.7",
        "userIdentity": {"arn": "arn:aws:iam::123456789012:user/demo"},
        "requestParameters": {"roleName": "checkout"},
    }
    entry = {"Source": "demo", "DetailType": "AWS API Call via CloudTrail", "Detail": json.dumps(record)}
    standin.client("events", env).put_events(Entries=[entry])
    print(f"\n{datetime.now():%T} Clicking in the console", flush=True)


def click_and_revert(port: int, env: standin.Env) -> None:
    click_in_the_console(env)
    time.sleep(SECONDS_TO_THE_CLICK)
    demo_revert.revert_twice(port, env)


def scan_for_ever(env: standin.Env) -> None:
    """Plays a program that keeps tagging and untagging a resource, which makes a repeat offender."""
    iam = standin.client("iam", env)
    while True:
        iam.tag_role(RoleName="checkout", Tags=[{"Key": "Scan", "Value": "running"}])
        time.sleep(SECONDS_BETWEEN_SCANS)
        iam.untag_role(RoleName="checkout", TagKeys=["Scan"])
        time.sleep(SECONDS_BETWEEN_SCANS)


def write_config(path: Path, port: int, receiver_port: int, queue_url: str, pipeline_url: str) -> None:
    tables = [f'listen = "127.0.0.1:{port}"']
    tables += [
        f'[[workspace]]\nname = "{name}"\npath = "{name}"\ntool = "tofu"\nschedule = "30s"\nlabels.team = "{team}"'
        + '\npipeline = "demo"'
        + (LISTING if name == "network" else "")
        for name, team in TEAMS.items()
    ]
    tables.append(f'[[channel]]\nname = "demo"\ntype = "webhook"\nurl = "http://127.0.0.1:{receiver_port}/"')
    tables.append(f'[[event_source]]\ntype = "sqs"\nurl = "{queue_url}"')
    secret = 'secret = { env = "PIPELINE_SECRET" }'
    tables.append(f'[[pipeline]]\nname = "demo"\ntype = "webhook"\nurl = "{pipeline_url}"\n{secret}')
    path.write_text("\n\n".join(tables) + "\n")


def show(alert: dict[str, Any]) -> None:
    print(f"\n{datetime.now():%T} Alert for {alert['data']['workspace']}:")
    for event in alert["data"]["events"]:
        finding = event["finding"]
        print(f"  {event['event']}, {finding['severity']}: {finding['address']}\n    {finding['summary']}", flush=True)
        if author := finding["attribution"]:
            print(f"    By {author['principal']}, with {author['action']}.", flush=True)


def demonstrate(program: Path, scratch: Path, env: standin.Env, pipeline_url: str, once: bool) -> None:
    shutil.copytree(Path(__file__).parent / "sample", scratch, dirs_exist_ok=True)
    shutil.copytree(Path(__file__).parent.parent / "deploy/aws-events", scratch / "events")
    for name in [*APPLIED, "events"]:
        print(f"Applying {name}", flush=True)
        standin.run(["tofu", "init"], scratch / name, env)
        standin.run(["tofu", "apply", "-auto-approve"], scratch / name, env)
    print("Changing the cloud by hand", flush=True)
    drift(scratch, env)
    threading.Thread(target=scan_for_ever, args=[env], daemon=True).start()
    threading.Thread(target=use_the_launch_wizard, args=[env], daemon=True).start()

    receiver = HTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    config, log, port = scratch / "anchorwatch.toml", scratch / "anchorwatch.log", standin.free_port()
    queue_url = standin.run(["tofu", "output", "-raw", "url"], scratch / "events", env)
    write_config(config, port, receiver.server_port, queue_url, pipeline_url)
    with standin.server([str(program), "serve", "--config", str(config)], port, env, log):
        print(f"\nThe dashboard is at http://127.0.0.1:{port}")
        print(f"  Findings: curl http://127.0.0.1:{port}/api/v1/findings")
        print(f"  Code, configuration and log: {scratch}\n  Ctrl-C stops it.", flush=True)
        try:
            show(alerts.get(timeout=SECONDS_TO_FIRST_ALERT))
        except queue.Empty:
            raise SystemExit(f"No alert came. The service's log:\n{log.read_text()}") from None
        if not once:
            threading.Thread(target=click_and_revert, args=[port, env], daemon=True).start()
        while not once:
            show(alerts.get())


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("program", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--once", action="store_true", help="stop after the first alert")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="anchorwatch-demo-") as scratch,
        standin.aws(Path(scratch)) as env,
    ):
        program = arguments.program.resolve()
        env["PIPELINE_SECRET"] = "whsec_" + base64.b64encode(os.urandom(32)).decode()
        with demo_revert.pipeline(program, Path(scratch), env) as pipeline_url:
            demonstrate(program, Path(scratch), env, pipeline_url, arguments.once)


if __name__ == "__main__":
    main()
