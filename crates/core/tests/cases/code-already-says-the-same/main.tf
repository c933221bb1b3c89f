resource "aws_sns_topic" "dunning" {
  name         = "dunning"
  display_name = "Friendly reminder"
}
