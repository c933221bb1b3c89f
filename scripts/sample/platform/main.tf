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

data "aws_sns_topic" "orders" {
  name       = "orders"
  depends_on = [aws_sns_topic.orders]
}

resource "aws_ssm_parameter" "orders_topic" {
  name           = "/shop/orders-topic"
  type           = "String"
  insecure_value = data.aws_sns_topic.orders.arn
}

resource "aws_iam_role" "checkout" {
  name = "checkout"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ecs-tasks.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "checkout" {
  name = "checkout"
  role = aws_iam_role.checkout.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Sid = "Receipts", Effect = "Allow", Action = ["s3:GetObject"], Resource = "arn:aws:s3:::receipts/*" }]
  })
}
