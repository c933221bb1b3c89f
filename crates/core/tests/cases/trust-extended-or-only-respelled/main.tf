locals {
  trusted = formatlist("arn:aws:iam::%s:root", ["404040404040", "505050505050"])
}

resource "aws_iam_role" "visitor" {
  for_each = toset(["auditor", "treasurer"])
  name     = each.key
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = local.trusted } }]
  })
}
