resource "aws_sns_topic" "customers" {
  name         = "customers"
  display_name = "Offers"
}
