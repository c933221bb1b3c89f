# The first refresh turns unset maps and lists into empty ones, which Terraform calls drift.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.check("straight after the apply")
