# A deleted topic will get a new ARN, so the parameter that publishes it is planned too, as a knock-on.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.aws("sns").delete_topic(TopicArn=case.stored("aws_sns_topic.receipts", "arn"))
    case.check("the topic is deleted by hand")
