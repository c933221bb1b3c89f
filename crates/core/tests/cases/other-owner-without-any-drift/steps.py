# Nothing has drifted, yet the next apply would undo one object that another workspace manages, and destroy a second.

TOOL = "terraform"


def steps(case):
    case.apply(workspace="old")
    case.apply(workspace="new")
    case.apply("-refresh-only", workspace="old")
    case.edit("old/main.tf", '["loans", "rent"]', '["rent"]')
    case.check("new has taken both groups over, and old drops one from its code")
