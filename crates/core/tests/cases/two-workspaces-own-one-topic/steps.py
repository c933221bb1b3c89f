# Two workspaces manage one topic. A topic of the same name in another region is another object.

TOOL = "tofu"


def steps(case):
    case.apply(workspace="sales")
    case.apply(workspace="support")
    # moto does not update a topic that is created twice.
    arn = case.stored("aws_sns_topic.customers", "arn", workspace="sales")
    case.aws("sns").set_topic_attributes(TopicArn=arn, AttributeName="DisplayName", AttributeValue="Tickets")
    case.check("support was applied last")

    case.apply("-refresh-only", workspace="sales")
    case.check("the state of sales has the other's value")

    case.edit("sales/main.tf", '"customers" {', '"customers" {\n  count = 0')
    case.check("sales is about to destroy the topic")
