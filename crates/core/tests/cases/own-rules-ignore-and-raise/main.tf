resource "aws_cloudwatch_log_group" "expenses" {
  name              = "/books/expenses"
  retention_in_days = 60
}

resource "aws_cloudwatch_log_group" "taxes" {
  name              = "/books/taxes"
  retention_in_days = 3653
}
