# A tag that is new on every run keeps a subnet pending, so its lookup waits for the apply. That replaces the gateway,
# and rewrites the route to it.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.check("straight after the apply")
