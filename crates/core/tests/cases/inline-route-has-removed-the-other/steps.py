# The second apply removes the standalone route. That looks like a deletion, but nobody deleted anything.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.apply()
    case.check("after the second apply")
