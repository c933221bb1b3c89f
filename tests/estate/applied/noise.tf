# Each of these differs somehow, and none deserves a finding.

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route_table" "echoing" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route" "out" {
  route_table_id         = aws_route_table.echoing.id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.main.id
}

resource "aws_sns_topic" "shared" {
  name = "shared"
}

resource "aws_sns_topic_policy" "shared" {
  arn = aws_sns_topic.shared.arn
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = "sns:Publish", Principal = { AWS = "111111111111" }, Resource = aws_sns_topic.shared.arn },
    ]
  })
}

resource "aws_ecr_repository" "ignoring" {
  name                 = "ignoring"
  image_tag_mutability = "IMMUTABLE"

  lifecycle {
    ignore_changes = [image_tag_mutability]
  }
}

resource "aws_ssm_parameter" "rewritten" {
  name           = "/search/colour"
  type           = "String"
  insecure_value = "green"
}

resource "aws_iam_role_policy" "reordered" {
  name = "reordered"
  role = aws_iam_role.indexer.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = ["sqs:SendMessage", "sqs:GetQueueUrl"], Resource = ["*"] }]
  })
}
