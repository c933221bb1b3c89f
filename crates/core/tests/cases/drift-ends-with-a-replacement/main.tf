resource "aws_ebs_volume" "spool" {
  availability_zone = "us-east-1d"
  size              = 30
}
