# A plan can change with no edit of the code and no drift, because a data source's answer did.

TOOL = "terraform"


def steps(case):
    logs = case.aws("logs")
    logs.create_log_group(logGroupName="/company/model")
    logs.put_retention_policy(logGroupName="/company/model", retentionInDays=60)
    case.apply()
    logs.put_retention_policy(logGroupName="/company/model", retentionInDays=180)
    case.check("the looked-up value is changed")

    logs.put_retention_policy(logGroupName="/company/model", retentionInDays=60)
    case.check("it is changed back")
