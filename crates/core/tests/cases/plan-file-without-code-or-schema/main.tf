resource "aws_cloudwatch_log_group" "travel" {
  name              = "/books/travel"
  retention_in_days = 60
}

resource "aws_ssm_parameter" "language" {
  name           = "/books/language"
  type           = "String"
  insecure_value = "nb"
}

resource "terraform_data" "last_run" {
  input = timestamp()
}
