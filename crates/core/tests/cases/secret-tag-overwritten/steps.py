# Terraform marks a tag from a sensitive variable, but not its copy in tags_all.

TOOL = "terraform"


def steps(case):
    case.apply()
    arn = case.stored("aws_sns_topic.kiosk", "arn")
    case.aws("sns").tag_resource(ResourceArn=arn, Tags=[{"Key": "Pairing", "Value": "PLANTED-from-console"}])
    case.check("the tag is overwritten by hand")
