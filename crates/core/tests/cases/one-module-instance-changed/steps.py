# Two instances of a module take their values from a variable file. The finding names the one that drifted, and the line
# in the module.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.aws("logs").put_retention_policy(logGroupName="/books/sales", retentionInDays=5)
    case.check("one retention is cut by hand")
