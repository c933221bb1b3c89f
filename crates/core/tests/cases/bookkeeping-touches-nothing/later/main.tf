moved {
  from = aws_sns_topic.bills
  to   = aws_sns_topic.invoices
}

resource "aws_sns_topic" "invoices" {
  name = "invoices"
}

removed {
  from = aws_sns_topic.canteen

  lifecycle {
    destroy = false
  }
}

import {
  to = aws_ecr_repository.found
  id = "found"
}

resource "aws_ecr_repository" "found" {
  name = "found"
}

output "invoices_topic" {
  value = aws_sns_topic.invoices.arn
}
