resource "aws_ecr_repository" "exports" {
  name = "exports"
}
