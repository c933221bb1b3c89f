# The secret has lost its mark on the way into a longer text, so only its value gives it away.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.edit("main.tf", "--daily", "--hourly")
    case.check("the text around the secret is edited")
