# A commit updates one resource, replaces one, drops one and adds one.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.copy("later/main.tf", "main.tf")
    case.check("the commit is merged")

    case.apply()
    case.check("the commit is applied")
