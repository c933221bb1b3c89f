# Neither the code nor the cloud changed, yet the next apply replaces the resource.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.run("taint", "aws_ecr_repository.exports")
    case.check("the repository is tainted")
