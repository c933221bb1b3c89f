# The code leaves a volume's type to the cloud. After an apply has absorbed a change to it, the way back differs from
# the state, and must not count as new drift.

TOOL = "terraform"


def steps(case):
    case.apply()
    ec2 = case.aws("ec2")
    volume = case.stored("aws_ebs_volume.scans")
    ec2.modify_volume(VolumeId=volume, VolumeType="standard")
    case.check("the type is changed by hand")

    case.apply()
    case.check("an apply has written it into the state")

    ec2.modify_volume(VolumeId=volume, VolumeType="gp2")
    case.check("the type is put back")
    case.check("the state still has the drifted type")
