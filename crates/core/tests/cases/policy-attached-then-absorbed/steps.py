# An apply writes silent drift into the state, and Terraform stops showing it. The finding stays open until the cloud is
# put back, and the way back is not new drift.

import json

TOOL = "tofu"


def steps(case):
    case.apply()
    iam = case.aws("iam")
    everything = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
    arn = iam.create_policy(PolicyName="everything", PolicyDocument=json.dumps(everything))["Policy"]["Arn"]
    iam.attach_role_policy(RoleName="mailer", PolicyArn=arn)
    case.check("a policy is attached by hand")

    case.apply()
    case.check("an apply has written it into the state")

    iam.detach_role_policy(RoleName="mailer", PolicyArn=arn)
    case.check("the policy is detached")
    case.check("the state still lists it")
