# An edit of one resource sets off the `replace_triggered_by` of another, which is a knock-on of that edit.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.edit("main.tf", "first", "second")
    case.check("the trigger is edited")
