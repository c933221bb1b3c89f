variable "tags" {
  type = map(string)
}

resource "aws_cloudwatch_log_group" "trail" {
  name = "trail"
  tags = var.tags
}
