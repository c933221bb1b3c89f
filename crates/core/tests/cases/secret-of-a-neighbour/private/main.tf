import {
  to = aws_ecr_repository.shared
  id = "shared"
}

resource "aws_ecr_repository" "shared" {
  name = "shared"
  tags = { Handshake = sensitive("PLANTED-handshake-phrase") }
}
