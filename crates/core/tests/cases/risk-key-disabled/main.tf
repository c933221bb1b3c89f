resource "aws_kms_key" "ledger" {
  description = "Encrypts the ledger"
}
