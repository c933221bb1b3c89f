resource "aws_ssm_parameter" "signing" {
  name             = "/books/signing"
  type             = "SecureString"
  value_wo         = "PLANTED-by-terraform"
  value_wo_version = 1
}
