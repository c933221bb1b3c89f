# A general rule, which names no resource type, makes the removal of a key critical.

TOOL = "terraform"


def steps(case):
    case.apply()
    arn = case.stored("aws_sns_topic.payslips", "arn")
    case.aws("sns").set_topic_attributes(TopicArn=arn, AttributeName="KmsMasterKeyId", AttributeValue="")
    case.check("the key is removed by hand")
