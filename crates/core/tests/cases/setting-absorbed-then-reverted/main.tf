resource "aws_ebs_volume" "scans" {
  availability_zone = "us-east-1c"
  size              = 20
}
