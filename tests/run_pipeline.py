"""Runs the scripts of a shipped pipeline file in the current folder, as its forge would with these inputs.

Arguments: the file, and the inputs in JSON. It prints the name of the step that failed, if one did.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

documents = list(yaml.safe_load_all(Path(sys.argv[1]).read_text()))
inputs = json.loads(sys.argv[2])


def filled(text):
    text = text.replace("${{ github.workspace }}", os.getcwd())
    return re.sub(r"\$(?:\{\{|\[\[) inputs\.(\w+) (?:\}\}|\]\])", lambda found: inputs[found[1]], text)


if "spec" in documents[0]:
    declared, job = documents[0]["spec"]["inputs"], documents[1]["revert"]
    env = {name: filled(it["value"]) for name, it in job["variables"].items() if isinstance(it, dict)}
    env["CI_PROJECT_DIR"] = os.getcwd()
    steps = [{"name": "script", "run": "\n".join(job["script"])}]
else:
    # YAML reads the key `on` as true.
    declared, job = documents[0][True]["workflow_dispatch"]["inputs"], documents[0]["jobs"]["revert"]
    env = {name: filled(value) for name, value in job["env"].items()}
    steps = [step for step in job["steps"] if "name" in step]

assert set(inputs) == set(declared), "a forge refuses an input that the file does not declare"
for step in steps:
    folder = filled(step.get("working-directory", "."))
    if subprocess.run(["bash", "-ec", step["run"]], cwd=folder, env=os.environ | env, stdout=sys.stderr).returncode:
        print(step["name"], end="")
        break
