resource "aws_ssm_parameter" "currency" {
  name           = "/books/currency"
  type           = "String"
  insecure_value = "NOK"
}
