resource "aws_sns_topic" "payslips" {
  name              = "payslips"
  kms_master_key_id = "alias/payslips"
}
