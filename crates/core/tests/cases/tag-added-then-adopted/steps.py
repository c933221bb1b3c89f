# A tag alone is of low severity, and its copy in tags_all is noise. Writing it into a local ends the finding.

TOOL = "terraform"


def steps(case):
    case.apply()
    arn = case.stored("aws_ecr_repository.scanner", "arn")
    case.aws("ecr").tag_resource(resourceArn=arn, tags=[{"Key": "budget:line", "Value": "B-17"}])
    case.check("a tag is added by hand")

    case.edit("main.tf", 'Unit = "accounting"', 'Unit = "accounting", "budget:line" = "B-17"')
    case.check("the code has the tag too")
