resource "aws_security_group" "phones" {
  name = "phones"

  ingress {
    protocol    = "tcp"
    from_port   = 8443
    to_port     = 8443
    cidr_blocks = ["172.24.0.0/16"]
  }

  ingress {
    protocol         = "udp"
    from_port        = 5004
    to_port          = 5005
    ipv6_cidr_blocks = ["fd12:00c0:0007::/48"]
  }
}
