# A plan file alone still tells drift from a counter, and a perpetual diff from an edit. It has no line numbers and no
# function names.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.aws("logs").put_retention_policy(logGroupName="/books/travel", retentionInDays=1)
    case.aws("ssm").put_parameter(Name="/books/language", Type="String", Value="nb", Overwrite=True)
    case.check("a retention is cut, and a parameter is written again", mode="plan-file")
