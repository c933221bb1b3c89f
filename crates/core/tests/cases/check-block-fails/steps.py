# A failed assertion is listed, and is no finding.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.check("straight after the apply")
