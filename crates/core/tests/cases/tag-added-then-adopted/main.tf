locals {
  unit_tags = { Unit = "accounting" }
}

resource "aws_ecr_repository" "scanner" {
  name = "scanner"
  tags = merge(local.unit_tags, { Purpose = "receipts" })
}
