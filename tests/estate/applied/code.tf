# edited/code.tf replaces this after the apply.

resource "aws_sns_topic" "edited" {
  name         = "edited"
  display_name = "Old"
}

resource "aws_sns_topic" "hotfixed" {
  name         = "hotfixed"
  display_name = "Old"
}

resource "aws_sns_topic" "old_name" {
  name = "moved"
}

resource "aws_sns_topic" "handed_over" {
  name = "handed-over"
}

resource "aws_sns_topic" "dropped" {
  name = "dropped"
}

resource "aws_sns_topic" "tainted" {
  name = "tainted"
}

output "region" {
  value = "east"
}
