# A write-only value is in no plan. A [[watch]] row makes its read-only version count.

TOOL = "terraform"


def steps(case):
    case.apply()
    case.aws("ssm").put_parameter(Name="/books/signing", Type="SecureString", Value="PLANTED-by-hand", Overwrite=True)
    case.check("the value is overwritten by hand")
