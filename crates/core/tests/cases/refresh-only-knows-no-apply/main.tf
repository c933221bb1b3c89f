resource "aws_cloudwatch_log_group" "budget" {
  name              = "/books/budget"
  retention_in_days = 90
}

resource "terraform_data" "stage" {
  input = "draft"
}
