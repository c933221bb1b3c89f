variable "pairing" {
  type      = string
  sensitive = true
}

resource "aws_sns_topic" "kiosk" {
  name = "kiosk"
  tags = { Floor = "ground", Pairing = var.pairing }
}
