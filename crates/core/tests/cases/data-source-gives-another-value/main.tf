data "aws_cloudwatch_log_group" "model" {
  name = "/company/model"
}

resource "aws_cloudwatch_log_group" "stock" {
  name              = "/books/stock"
  retention_in_days = data.aws_cloudwatch_log_group.model.retention_in_days
}
