# Noise is judged per element: two entries echo standalone resources, and the third is a finding.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.aws("ec2").create_network_acl_entry(
        NetworkAclId=case.stored("aws_network_acl.mail"),
        RuleNumber=5,
        Egress=False,
        Protocol="6",
        RuleAction="allow",
        CidrBlock="0.0.0.0/0",
        PortRange={"From": 25, "To": 25},
    )
    case.check("an entry is added by hand")
