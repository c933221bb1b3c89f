# What was remembered of an object does not pass to its replacement.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.aws("ec2").modify_volume(VolumeId=case.stored("aws_ebs_volume.spool"), VolumeType="standard")
    case.check("the type is changed by hand")

    case.apply("-replace=aws_ebs_volume.spool")
    case.check("the volume is replaced")
