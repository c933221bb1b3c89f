# A move, an import, a removed block and an output all make a plan, and none changes the cloud.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.aws("ecr").create_repository(repositoryName="found")
    case.copy("later/main.tf", "main.tf")
    case.check("the code is reorganised")
