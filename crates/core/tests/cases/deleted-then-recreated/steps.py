# One of three counted repositories is deleted. Once the state has dropped it, the plan looks like new code, and only
# history says otherwise.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.aws("ecr").delete_repository(repositoryName="builder-2")
    case.check("the last repository is deleted by hand")

    case.apply("-refresh-only")
    case.check("the state has dropped it")

    case.apply()
    case.check("an apply has created it again")
