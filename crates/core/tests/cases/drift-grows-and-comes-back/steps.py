# The same setting changed again reopens its finding. Another change at that address is a new one.

TOOL = "terraform"


def steps(case):
    case.apply()
    logs = case.aws("logs")
    logs.put_retention_policy(logGroupName="/books/refunds", retentionInDays=14)
    case.check("the retention is cut by hand")

    logs.put_retention_policy(logGroupName="/books/refunds", retentionInDays=7)
    case.check("it is cut further")

    case.apply()
    case.check("an apply has put it back")

    logs.put_retention_policy(logGroupName="/books/refunds", retentionInDays=14)
    case.check("it is cut again")

    case.apply()
    case.check("an apply has put it back again")

    logs.tag_resource(resourceArn=case.stored("aws_cloudwatch_log_group.refunds", "arn"), tags={"Desk": "7"})
    case.check("a tag is added by hand")
