# AWS keeps an IPv6 range in its shortest form. moto keeps what it is given, so the steps play that part.

TOOL = "terraform"


def steps(case):
    case.apply()
    ec2 = case.aws("ec2")
    group = case.stored("aws_security_group.phones")
    voice = {"IpProtocol": "udp", "FromPort": 5004, "ToPort": 5005}
    written = {**voice, "Ipv6Ranges": [{"CidrIpv6": "fd12:00c0:0007::/48"}]}
    shortest = {**voice, "Ipv6Ranges": [{"CidrIpv6": "fd12:c0:7::/48"}]}
    ec2.revoke_security_group_ingress(GroupId=group, IpPermissions=[written])
    ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[shortest])
    case.check("the cloud has respelled the range")

    case.apply("-refresh-only")
    case.check("the state has the cloud's spelling")

    case.edit("main.tf", "fd12:00c0:0007::/48", "fd12:c0:7::/48")
    case.check("the code has it too")
