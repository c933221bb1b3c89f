# An unapplied edit goes on without an event, is news when it changes, and ends with the code.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.edit("main.tf", '"calendar"', '"fiscal"')
    case.check("the code is edited")
    case.check("nothing has happened since")

    case.edit("main.tf", '"fiscal"', '"academic"')
    case.check("the code is edited further")

    case.edit("main.tf", '"academic"', '"calendar"')
    case.check("the edits are taken back")
