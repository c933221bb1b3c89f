# The steps play a cloud that accepts a value and keeps the old one. Only the second check can tell that from unapplied
# code.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.edit("main.tf", "545", "1827")
    case.check("the code is edited")

    case.apply()
    case.aws("logs").put_retention_policy(logGroupName="/books/contracts", retentionInDays=545)
    case.apply("-refresh-only")
    case.check("it was applied, and is planned again")
    case.check("nothing has happened since")
