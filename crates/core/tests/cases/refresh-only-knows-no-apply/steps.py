# A refresh-only plan shows drift but not what an apply would do, so it cannot end a finding about unapplied code.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.edit("main.tf", '"draft"', '"final"')
    case.check("the code is edited")

    case.edit("main.tf", '"final"', '"draft"')
    case.aws("logs").put_retention_policy(logGroupName="/books/budget", retentionInDays=1)
    case.check("the edit is taken back and a retention is cut, refresh-only", mode="refresh-only")
    case.check("the same, with a normal plan")
