moved {
  from = aws_cloudwatch_log_group.wages
  to   = aws_cloudwatch_log_group.salaries
}

resource "aws_cloudwatch_log_group" "salaries" {
  name              = "/books/wages"
  retention_in_days = 1096
}
