resource "aws_security_group" "directory" {
  name = "directory"

  ingress {
    protocol    = "tcp"
    from_port   = 389
    to_port     = 389
    cidr_blocks = ["172.24.0.0/16"]
  }
}

resource "aws_security_group_rule" "secure" {
  type              = "ingress"
  security_group_id = aws_security_group.directory.id
  protocol          = "tcp"
  from_port         = 636
  to_port           = 636
  cidr_blocks       = ["172.25.0.0/16"]
}
