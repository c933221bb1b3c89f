resource "aws_cloudwatch_log_group" "orders" {
  name              = "/books/orders"
  retention_in_days = 7
}

resource "aws_ecr_repository" "website" {
  name = "website"
}

resource "aws_sns_topic" "fax" {
  name = "fax"
}
