# The plan holds the old secret and the new one in the clear. The finding shows neither, and another overwrite is still
# news.

TOOL = "tofu"


def steps(case):
    case.apply()
    ssm = case.aws("ssm")
    ssm.put_parameter(Name="/books/bank-login", Type="SecureString", Value="PLANTED-second-login", Overwrite=True)
    case.check("the secret is overwritten by hand")

    ssm.put_parameter(Name="/books/bank-login", Type="SecureString", Value="PLANTED-third-login", Overwrite=True)
    case.check("it is overwritten once more")
