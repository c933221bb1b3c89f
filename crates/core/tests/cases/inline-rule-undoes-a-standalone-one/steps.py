# A group with inline rules plans to remove the rule that a standalone resource added.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.check("straight after the apply")
