"""What people and programs do to the estate after it was applied. The argument is the tool."""

import json
import subprocess
import sys

from boto3 import client

ACCOUNT = "123456789012"
ec2, ecr, iam, logs, sns, ssm = (client(name) for name in ("ec2", "ecr", "iam", "logs", "sns", "ssm"))


def terraform(*arguments):
    subprocess.run([sys.argv[1], "-chdir=estate", *arguments], check=True)


def set_topic(topic, attribute, value):
    arn = f"arn:aws:sns:us-east-1:{ACCOUNT}:{topic}"
    sns.set_topic_attributes(TopicArn=arn, AttributeName=attribute, AttributeValue=value)


def acl(name):
    return ec2.describe_network_acls(Filters=[{"Name": "tag:Name", "Values": [name]}])["NetworkAcls"][0]["NetworkAclId"]


def entry(number, cidr, port):
    rule = {"Egress": False, "Protocol": "6", "RuleAction": "allow", "PortRange": {"From": port, "To": port}}
    return {"RuleNumber": number, "CidrBlock": cidr, **rule}


def put_policy(name, change):
    document = iam.get_role_policy(RoleName="indexer", PolicyName=name)["PolicyDocument"]
    change(document["Statement"][-1])
    iam.put_role_policy(RoleName="indexer", PolicyName=name, PolicyDocument=json.dumps(document, indent=3))


# moto keeps what it is given, so this plays a cloud that respells a value, and lets the state learn it.
(offices,) = ec2.describe_managed_prefix_lists(Filters=[{"Name": "prefix-list-name", "Values": ["respelled"]}])[
    "PrefixLists"
]
ec2.modify_managed_prefix_list(
    PrefixListId=offices["PrefixListId"],
    PrefixListName="respelled",
    CurrentVersion=offices["Version"],
    RemoveEntries=[{"Cidr": "fd00:00AB::/48"}],
    AddEntries=[{"Cidr": "fd00:ab::/48"}],
)
terraform("apply", "-refresh-only", "-auto-approve", "-target=aws_ec2_managed_prefix_list.respelled")
terraform("taint", "aws_sns_topic.tainted")

set_topic("renamed", "DisplayName", 'Pager "${loud}" <!channel>')
set_topic("hotfixed", "DisplayName", "Hotfix")
set_topic("decrypted", "KmsMasterKeyId", "")
tagged = ecr.describe_repositories(repositoryNames=["tagged"])["repositories"][0]["repositoryArn"]
ecr.tag_resource(resourceArn=tagged, tags=[{"Key": "cost:centre", "Value": "4711"}])
ecr.delete_repository(repositoryName="deleted")
ecr.put_image_tag_mutability(repositoryName="ignoring", imageTagMutability="MUTABLE")
ssm.put_parameter(Name="/search/key", Value="second-planted-secret", Type="SecureString", Overwrite=True)
ssm.put_parameter(Name="/search/colour", Value="green", Type="String", Overwrite=True)
logs.put_retention_policy(logGroupName="ranker", retentionInDays=14)
logs.create_log_group(logGroupName="imported")

ec2.create_network_acl_entry(NetworkAclId=acl("edge"), **entry(50, "0.0.0.0/0", 3389))
ec2.replace_network_acl_entry(NetworkAclId=acl("inline"), **entry(20, "10.9.0.0/16", 9300))
ec2.delete_network_acl_entry(NetworkAclId=acl("inline"), RuleNumber=30, Egress=False)
ec2.create_network_acl_entry(NetworkAclId=acl("inline"), **entry(40, "10.4.0.0/16", 5601))
cache = ec2.describe_security_groups(Filters=[{"Name": "group-name", "Values": ["cache"]}])["SecurityGroups"][0]
memcached = {"IpProtocol": "tcp", "FromPort": 11211, "ToPort": 11211, "IpRanges": [{"CidrIp": "10.5.0.0/16"}]}
ec2.authorize_security_group_ingress(GroupId=cache["GroupId"], IpPermissions=[memcached])

put_policy("widened", lambda statement: statement["Action"].append("es:*"))
put_policy("reordered", lambda statement: statement.update(Action=statement["Action"][::-1], Resource="*"))
iam.attach_role_policy(RoleName="indexer", PolicyArn=f"arn:aws:iam::{ACCOUNT}:policy/spare")
