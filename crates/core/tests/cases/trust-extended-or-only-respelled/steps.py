# Two trust policies are saved again in another spelling. One of them also trusts a further account.

import json

TOOL = "terraform"


def steps(case):
    case.apply()
    for name, more in [("auditor", []), ("treasurer", ["arn:aws:iam::707070707070:root"])]:
        trusted = [*more, "arn:aws:iam::505050505050:root", "arn:aws:iam::404040404040:root"]
        allow = {"Effect": "Allow", "Action": ["sts:AssumeRole"], "Principal": {"AWS": trusted}}
        policy = json.dumps({"Version": "2012-10-17", "Statement": allow})
        case.aws("iam").update_assume_role_policy(RoleName=name, PolicyDocument=policy)
    case.check("both policies are saved by hand")
