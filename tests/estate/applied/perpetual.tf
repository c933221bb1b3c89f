# Planned again after every apply.

locals {
  release = { Run = uuid() }
}

module "stamped" {
  source = "./logs"
  name   = "stamped"
  days   = 7
  tags   = local.release
}

data "aws_cloudwatch_log_group" "stamped" {
  name       = "stamped"
  depends_on = [module.stamped]
}

resource "aws_cloudwatch_log_stream" "replaced" {
  name           = "main"
  log_group_name = trimprefix(regex(":log-group:[a-z]+", data.aws_cloudwatch_log_group.stamped.arn), ":log-group:")
}

resource "aws_ssm_parameter" "follower" {
  name           = "/search/stream"
  type           = "String"
  insecure_value = aws_cloudwatch_log_stream.replaced.arn
}

resource "aws_security_group" "contested" {
  name   = "contested"
  vpc_id = aws_vpc.main.id

  ingress {
    protocol    = "tcp"
    from_port   = 80
    to_port     = 80
    cidr_blocks = ["10.6.0.0/16"]
  }
}

resource "aws_security_group_rule" "metrics" {
  type              = "ingress"
  security_group_id = aws_security_group.contested.id
  protocol          = "tcp"
  from_port         = 9100
  to_port           = 9100
  cidr_blocks       = ["10.7.0.0/16"]
}

resource "aws_ec2_managed_prefix_list" "respelled" {
  name           = "respelled"
  address_family = "IPv6"
  max_entries    = 2

  entry {
    cidr = "fd00:00AB::/48"
  }
}
