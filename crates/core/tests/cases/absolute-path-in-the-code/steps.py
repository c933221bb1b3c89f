# A check plans in a mirror, so abspath() gives another folder than it did at the apply. Only a change below that folder
# counts.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.check("straight after the apply")

    case.edit("main.tf", "letter.txt", "invoice.txt")
    case.check("the code names another file")
