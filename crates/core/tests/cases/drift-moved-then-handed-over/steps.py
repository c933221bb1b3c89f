# A finding follows its resource to a new address, and ends when the workspace lets go of it.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.aws("logs").put_retention_policy(logGroupName="/books/wages", retentionInDays=30)
    case.check("the retention is cut by hand")

    case.copy("renamed/main.tf", "main.tf")
    case.check("the resource is renamed")

    case.apply("-refresh-only")
    case.copy("removed/main.tf", "main.tf")
    case.check("the code hands it over")
