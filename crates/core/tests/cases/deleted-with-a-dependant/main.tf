resource "aws_sns_topic" "receipts" {
  name = "receipts"
}

resource "aws_ssm_parameter" "receipts_topic" {
  name           = "/books/receipts-topic"
  type           = "String"
  insecure_value = aws_sns_topic.receipts.arn
}
