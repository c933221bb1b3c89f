resource "aws_cloudwatch_log_group" "orders" {
  name              = "/books/orders"
  retention_in_days = 120
}

resource "aws_ecr_repository" "website" {
  name = "storefront"
}

resource "aws_sns_topic" "chat" {
  name = "chat"
}
