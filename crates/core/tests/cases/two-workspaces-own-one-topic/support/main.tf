resource "aws_sns_topic" "namesake" {
  region       = "eu-north-1"
  name         = "customers"
  display_name = "Nordic tickets"
}

resource "aws_sns_topic" "tickets" {
  name         = "customers"
  display_name = "Tickets"
}
