resource "aws_sns_topic" "bills" {
  name = "invoices"
}

resource "aws_sns_topic" "canteen" {
  name = "canteen"
}
