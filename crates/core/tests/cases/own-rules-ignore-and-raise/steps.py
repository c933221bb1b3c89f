# A user's tables, in rules.toml, set one tag aside and raise the severity of a setting.

TOOL = "terraform"


def steps(case):
    case.apply()
    for name in ["expenses", "taxes"]:
        arn = case.stored(f"aws_cloudwatch_log_group.{name}", "arn")
        case.aws("logs").tag_resource(resourceArn=arn, tags={"Inventory": "counted"})
    case.aws("logs").put_retention_policy(logGroupName="/books/taxes", retentionInDays=3)
    case.check("both groups are tagged, and one retention is cut")
