# Each function gives a new value on every run. The one under ignore_changes plans nothing.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.check("straight after the apply")
