resource "aws_ssm_parameter" "bank_login" {
  name  = "/books/bank-login"
  type  = "SecureString"
  value = "PLANTED-first-login"
}
