resource "aws_security_group" "open" {
  name = "open"
}

resource "aws_security_group" "strict" {
  name = "strict"

  ingress {
    protocol    = "tcp"
    from_port   = 8080
    to_port     = 8080
    cidr_blocks = ["172.24.0.0/16"]
  }
}
