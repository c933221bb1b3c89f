data "aws_security_group" "watched" {
  for_each = toset(["open", "strict"])
  name     = each.key
}

resource "aws_vpc_security_group_ingress_rule" "snmp" {
  for_each          = data.aws_security_group.watched
  security_group_id = each.value.id
  ip_protocol       = "udp"
  from_port         = 161
  to_port           = 161
  cidr_ipv4         = "172.26.0.0/24"
}
