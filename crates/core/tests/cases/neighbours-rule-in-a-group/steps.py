# Another workspace adds a standalone rule to each of two groups. That is an echo where the group sets no rules, and a
# fight where it does.

TOOL = "terraform"


def steps(case):
    case.apply(workspace="network")
    case.apply(workspace="monitoring")
    case.check("both workspaces are applied")
