resource "aws_cloudwatch_log_group" "contracts" {
  name              = "/books/contracts"
  retention_in_days = 545
}
