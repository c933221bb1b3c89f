resource "aws_cloudwatch_log_group" "account" {
  for_each          = toset(["loans", "rent"])
  name              = each.key
  retention_in_days = 14
}
