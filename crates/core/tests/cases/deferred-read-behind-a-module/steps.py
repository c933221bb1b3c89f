# The unstable value enters a module as an input, and the data source depends on the whole module. The chain leads from
# there to the last resource.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.check("straight after the apply")
