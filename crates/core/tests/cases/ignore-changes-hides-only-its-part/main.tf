resource "aws_ecr_repository" "reports" {
  name                 = "reports"
  image_tag_mutability = "IMMUTABLE"
  tags                 = { Unit = "accounting", Reviewed = "not yet" }

  lifecycle {
    ignore_changes = [tags["Reviewed"]]
  }
}
