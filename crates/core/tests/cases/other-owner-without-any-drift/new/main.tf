locals {
  accounts = toset(["loans", "rent"])
}

import {
  for_each = local.accounts
  to       = aws_cloudwatch_log_group.taken_over[each.key]
  id       = each.key
}

resource "aws_cloudwatch_log_group" "taken_over" {
  for_each          = local.accounts
  name              = each.key
  retention_in_days = 400
}
