# A value that one workspace marks as sensitive is plain in the plan of another that manages the same object.

TOOL = "tofu"


def steps(case):
    case.apply(workspace="public")
    case.apply(workspace="private")
    case.check("private was applied last")
