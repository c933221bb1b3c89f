# Writing a parameter raises its version, which no code can set, even when the value stays.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.aws("ssm").put_parameter(Name="/books/currency", Type="String", Value="NOK", Overwrite=True)
    case.check("the same value is written by hand")
