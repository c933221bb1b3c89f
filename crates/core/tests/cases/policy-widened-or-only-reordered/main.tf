resource "aws_iam_role" "bookkeeper" {
  name = "bookkeeper"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "table" {
  for_each = toset(["invoices", "payroll"])
  name     = each.key
  role     = aws_iam_role.bookkeeper.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Sid = "Trace", Effect = "Allow", Action = "xray:PutTraceSegments", Resource = "*" },
      { Sid = "Read", Effect = "Allow", Action = ["dynamodb:GetItem", "dynamodb:Query"], Resource = "*" },
    ]
  })
}
