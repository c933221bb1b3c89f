# An instance's volume_tags cover every disk, so the next apply would retag one that somebody else attached.

TOOL = "tofu"


def steps(case):
    case.apply()
    ec2 = case.aws("ec2")
    disk = ec2.create_volume(AvailabilityZone="us-east-1b", Size=50)["VolumeId"]
    ec2.create_tags(Resources=[disk], Tags=[{"Key": "Backup", "Value": "never"}])
    ec2.attach_volume(VolumeId=disk, InstanceId=case.stored("module.archive.aws_instance.server"), Device="/dev/sdk")
    case.check("a disk with a tag of its own is attached")
