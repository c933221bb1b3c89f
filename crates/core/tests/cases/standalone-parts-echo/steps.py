# A route, an attachment and two policies are resources of their own, and each also appears in its parent after a
# refresh.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.check("straight after the apply")
