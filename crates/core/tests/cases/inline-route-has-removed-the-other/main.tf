resource "aws_vpc" "office" {
  cidr_block = "172.24.0.0/16"
}

resource "aws_internet_gateway" "uplink" {
  vpc_id = aws_vpc.office.id
}

resource "aws_route_table" "tills" {
  vpc_id = aws_vpc.office.id

  route {
    cidr_block = "203.0.113.0/25"
    gateway_id = aws_internet_gateway.uplink.id
  }
}

resource "aws_route" "card_terminal" {
  route_table_id         = aws_route_table.tills.id
  destination_cidr_block = "192.0.2.64/26"
  gateway_id             = aws_internet_gateway.uplink.id
}
