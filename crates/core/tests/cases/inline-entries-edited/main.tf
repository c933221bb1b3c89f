resource "aws_vpc" "office" {
  cidr_block = "172.24.0.0/16"
}

resource "aws_network_acl" "printers" {
  vpc_id = aws_vpc.office.id

  ingress {
    rule_no    = 1
    action     = "allow"
    protocol   = "6"
    cidr_block = "172.24.1.0/24"
    from_port  = 515
    to_port    = 515
  }

  ingress {
    rule_no    = 2
    action     = "allow"
    protocol   = "6"
    cidr_block = "172.24.2.0/24"
    from_port  = 631
    to_port    = 631
  }

  ingress {
    rule_no    = 3
    action     = "allow"
    protocol   = "6"
    cidr_block = "172.24.3.0/24"
    from_port  = 9100
    to_port    = 9100
  }
}
