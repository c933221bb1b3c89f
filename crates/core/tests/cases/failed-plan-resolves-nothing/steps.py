# A plan that fails still shows drift in what it reached. It ends no finding, not even one that it no longer shows.

TOOL = "terraform"


def steps(case):
    logs = case.aws("logs")
    case.aws("ecr").create_repository(repositoryName="borrowed")
    case.apply()
    logs.put_retention_policy(logGroupName="/books/assets", retentionInDays=3)
    case.check("one retention is cut by hand")

    logs.put_retention_policy(logGroupName="/books/assets", retentionInDays=731)
    logs.put_retention_policy(logGroupName="/books/debts", retentionInDays=5)
    case.aws("ecr").delete_repository(repositoryName="borrowed")
    case.check("it is put back, the other is cut, and the data source finds nothing", fails=True)

    case.aws("ecr").create_repository(repositoryName="borrowed")
    case.check("the plan succeeds again")
