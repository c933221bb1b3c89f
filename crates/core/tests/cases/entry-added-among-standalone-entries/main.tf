resource "aws_vpc" "office" {
  cidr_block = "172.24.0.0/16"
}

resource "aws_network_acl" "mail" {
  vpc_id = aws_vpc.office.id
}

resource "aws_network_acl_rule" "floor" {
  count          = 2
  network_acl_id = aws_network_acl.mail.id
  rule_number    = 10 + count.index
  protocol       = "tcp"
  rule_action    = "allow"
  cidr_block     = "172.24.${count.index}.0/24"
  from_port      = 587
  to_port        = 587
}
