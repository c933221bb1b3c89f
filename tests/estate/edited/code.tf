resource "aws_sns_topic" "edited" {
  name         = "edited"
  display_name = "New"
}

resource "aws_sns_topic" "hotfixed" {
  name         = "hotfixed"
  display_name = "Hotfix"
}

resource "aws_sns_topic" "new_name" {
  name = "moved"
}

moved {
  from = aws_sns_topic.old_name
  to   = aws_sns_topic.new_name
}

removed {
  from = aws_sns_topic.handed_over

  lifecycle {
    destroy = false
  }
}

resource "aws_cloudwatch_log_group" "imported" {
  name = "imported"
}

import {
  to = aws_cloudwatch_log_group.imported
  id = "imported"
}

resource "aws_sns_topic" "added" {
  name = "added"
}

resource "aws_sns_topic" "tainted" {
  name = "tainted"
}

output "region" {
  value = "west"
}
