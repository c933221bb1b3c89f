# Of three entries in a set, one is edited and one removed, and a fourth is added. The edited one shows only its changed
# field, and the untouched one does not show.

TOOL = "terraform"


def steps(case):
    case.apply()
    ec2 = case.aws("ec2")
    acl = case.stored("aws_network_acl.printers")
    tcp = {"NetworkAclId": acl, "Egress": False, "Protocol": "6", "RuleAction": "allow"}
    ec2.replace_network_acl_entry(RuleNumber=2, CidrBlock="172.24.0.0/20", PortRange={"From": 631, "To": 631}, **tcp)
    ec2.delete_network_acl_entry(NetworkAclId=acl, RuleNumber=3, Egress=False)
    ec2.create_network_acl_entry(RuleNumber=4, CidrBlock="172.24.4.0/24", PortRange={"From": 23, "To": 23}, **tcp)
    case.check("the entries are edited by hand")
