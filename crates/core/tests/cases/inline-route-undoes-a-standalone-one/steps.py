# A table with an inline route plans to remove the route that a standalone resource added.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.check("straight after the apply")
