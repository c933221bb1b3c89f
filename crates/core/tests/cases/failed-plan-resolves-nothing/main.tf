resource "aws_cloudwatch_log_group" "assets" {
  name              = "/books/assets"
  retention_in_days = 731
}

resource "aws_cloudwatch_log_group" "debts" {
  name              = "/books/debts"
  retention_in_days = 731
}

data "aws_ecr_repository" "borrowed" {
  name = "borrowed"
}
