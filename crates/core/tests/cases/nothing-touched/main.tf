resource "aws_vpc" "office" {
  cidr_block = "172.24.0.0/16"
}

resource "aws_security_group" "desks" {
  name   = "desks"
  vpc_id = aws_vpc.office.id
}

resource "aws_sns_topic" "reminders" {
  name = "reminders"
}

resource "aws_iam_user" "clerk" {
  name = "clerk"
}

resource "aws_cloudwatch_log_group" "till" {
  name              = "/books/till"
  retention_in_days = 14
}
