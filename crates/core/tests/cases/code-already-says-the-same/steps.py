# The cloud and the code got the same edit before any check, and no apply has told the state.

TOOL = "terraform"


def steps(case):
    case.apply()
    arn = case.stored("aws_sns_topic.dunning", "arn")
    case.aws("sns").set_topic_attributes(TopicArn=arn, AttributeName="DisplayName", AttributeValue="Final notice")
    case.edit("main.tf", "Friendly reminder", "Final notice")
    case.check("the cloud and the code are both edited")
