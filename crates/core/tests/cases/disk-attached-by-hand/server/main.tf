variable "backup" {
  type = string
}

resource "aws_instance" "server" {
  ami               = "ami-12c6146b"
  instance_type     = "m5.large"
  availability_zone = "us-east-1b"
  volume_tags       = { Backup = var.backup }
}
