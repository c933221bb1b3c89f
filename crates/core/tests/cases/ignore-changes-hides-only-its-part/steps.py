# ignore_changes names one tag. A change beside it is a finding, until the list names that too.

TOOL = "tofu"


def steps(case):
    case.apply()
    ecr = case.aws("ecr")
    arn = case.stored("aws_ecr_repository.reports", "arn")
    ecr.tag_resource(resourceArn=arn, tags=[{"Key": "Reviewed", "Value": "week 41"}])
    case.check("the ignored tag is changed")

    ecr.put_image_tag_mutability(repositoryName="reports", imageTagMutability="MUTABLE")
    case.check("a setting is changed as well")

    case.edit("main.tf", 'tags["Reviewed"]', 'tags["Reviewed"], image_tag_mutability')
    case.check("the code ignores the setting too")
