# Two policies are saved again in another order. One of them also allows more.

import json

TOOL = "tofu"


def steps(case):
    case.apply()
    iam = case.aws("iam")
    for name, more in [("invoices", []), ("payroll", ["dynamodb:*"])]:
        policy = iam.get_role_policy(RoleName="bookkeeper", PolicyName=name)["PolicyDocument"]
        policy["Statement"].reverse()
        policy["Statement"][0]["Action"] = ["dynamodb:Query", "dynamodb:GetItem", *more]
        iam.put_role_policy(RoleName="bookkeeper", PolicyName=name, PolicyDocument=json.dumps(policy, indent=4))
    case.check("both policies are saved by hand")
