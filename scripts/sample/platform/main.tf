variable "retention_days" {
  type    = number
  default = 90
}

resource "aws_cloudwatch_log_group" "orders" {
  name              = "/shop/orders"
  retention_in_days = var.retention_days
}

resource "aws_ecr_repository" "shop" {
  name = "shop"
}

resource "aws_sns_topic" "orders" {
  name = "orders"
  tags = { DeployedAt = timestamp() }
}
