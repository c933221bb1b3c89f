resource "aws_vpc" "office" {
  cidr_block = "172.24.0.0/16"
}

resource "aws_subnet" "lobby" {
  vpc_id     = aws_vpc.office.id
  cidr_block = "172.24.200.0/24"
  tags       = { Rollout = uuid() }
}

data "aws_subnet" "lobby" {
  cidr_block = aws_subnet.lobby.cidr_block
}

resource "aws_nat_gateway" "exit" {
  connectivity_type = "private"
  subnet_id         = data.aws_subnet.lobby.id
}

resource "aws_route_table" "desks" {
  vpc_id = aws_vpc.office.id

  route {
    cidr_block     = "192.168.0.0/16"
    nat_gateway_id = aws_nat_gateway.exit.id
  }
}
