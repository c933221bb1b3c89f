# The group lists two rules that its own block does not set. One belongs to a standalone resource; the other is drift
# that no apply undoes.

TOOL = "tofu"


def steps(case):
    case.apply()
    ec2 = case.aws("ec2")
    group = case.stored("aws_security_group.database")
    rule = {"GroupId": group, "IpProtocol": "tcp", "FromPort": 3389, "ToPort": 3389, "CidrIp": "0.0.0.0/0"}
    ec2.authorize_security_group_ingress(**rule)
    case.check("a port is opened to the world")

    ec2.revoke_security_group_ingress(**rule)
    case.check("the port is closed again")
