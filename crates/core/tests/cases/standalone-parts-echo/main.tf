resource "aws_vpc" "office" {
  cidr_block = "172.24.0.0/16"
}

resource "aws_internet_gateway" "uplink" {
  vpc_id = aws_vpc.office.id
}

resource "aws_route_table" "guests" {
  vpc_id = aws_vpc.office.id
}

resource "aws_route" "bank" {
  route_table_id         = aws_route_table.guests.id
  destination_cidr_block = "203.0.113.0/24"
  gateway_id             = aws_internet_gateway.uplink.id
}

resource "aws_iam_role" "notifier" {
  name = "notifier"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

locals {
  publish = { Effect = "Allow", Action = "sns:Publish", Resource = aws_sns_topic.overdue.arn }
}

resource "aws_iam_policy" "publish" {
  name   = "publish"
  policy = jsonencode({ Version = "2012-10-17", Statement = [local.publish] })
}

resource "aws_iam_role_policy_attachment" "publish" {
  role       = aws_iam_role.notifier.name
  policy_arn = aws_iam_policy.publish.arn
}

resource "aws_iam_role_policy" "subscribe" {
  name   = "subscribe"
  role   = aws_iam_role.notifier.name
  policy = jsonencode({ Version = "2012-10-17", Statement = [merge(local.publish, { Action = "sns:Subscribe" })] })
}

resource "aws_sns_topic" "overdue" {
  name = "overdue"
}

resource "aws_sns_topic_policy" "overdue" {
  arn = aws_sns_topic.overdue.arn
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [merge(local.publish, { Principal = { AWS = aws_iam_role.notifier.arn } })]
  })
}
