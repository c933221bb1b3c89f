resource "aws_cloudwatch_log_group" "refunds" {
  name              = "/books/refunds"
  retention_in_days = 150
}
