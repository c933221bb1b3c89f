variable "name" {
  type = string
}

variable "days" {
  type = number
}

variable "tags" {
  type    = map(string)
  default = {}
}

resource "aws_cloudwatch_log_group" "this" {
  name              = var.name
  retention_in_days = var.days
  tags              = var.tags
}
