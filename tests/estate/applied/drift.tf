# Changed by hand, in drift.py.

variable "topic_title" {
  type = string
}

locals {
  common_tags = {
    Team = "search" # pays for it
  }
}

resource "aws_vpc" "main" {
  cidr_block = "10.6.0.0/16"
}

resource "aws_sns_topic" "renamed" {
  name         = "renamed"
  display_name = var.topic_title
}

resource "aws_ecr_repository" "tagged" {
  name = "tagged"
  tags = merge(local.common_tags, { Name = "tagged" })
}

resource "aws_ecr_repository" "deleted" {
  name = "deleted"
}

resource "aws_ssm_parameter" "rotated" {
  name  = "/search/key"
  type  = "SecureString"
  value = "first-planted-secret"
}

resource "aws_network_acl" "edge" {
  vpc_id = aws_vpc.main.id
  tags   = { Name = "edge" }
}

resource "aws_network_acl_rule" "own" {
  count          = 3
  network_acl_id = aws_network_acl.edge.id
  rule_number    = 100 + count.index
  protocol       = "tcp"
  rule_action    = "allow"
  cidr_block     = "10.${count.index}.0.0/16"
  from_port      = 443
  to_port        = 443
}

resource "aws_network_acl" "inline" {
  vpc_id = aws_vpc.main.id
  tags   = { Name = "inline" }

  # Search traffic.
  ingress {
    rule_no    = 10
    action     = "allow"
    protocol   = "tcp"
    cidr_block = "10.1.0.0/16"
    from_port  = 9200
    to_port    = 9200
  }

  ingress {
    rule_no    = 20
    action     = "allow"
    protocol   = "tcp"
    cidr_block = "10.2.0.0/16"
    from_port  = 9300
    to_port    = 9300
  }

  ingress {
    rule_no    = 30
    action     = "deny"
    protocol   = "udp"
    cidr_block = "10.3.0.0/16"
    from_port  = 53
    to_port    = 53
  }
}

resource "aws_security_group" "cache" {
  name   = "cache"
  vpc_id = aws_vpc.main.id
}

resource "aws_vpc_security_group_ingress_rule" "redis" {
  security_group_id = aws_security_group.cache.id
  ip_protocol       = "tcp"
  from_port         = 6379
  to_port           = 6379
  cidr_ipv4         = "10.6.0.0/16"
}

resource "aws_iam_role" "indexer" {
  name = "indexer"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ecs-tasks.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "widened" {
  name = "widened"
  role = aws_iam_role.indexer.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Sid = "Logs", Effect = "Allow", Action = ["logs:PutLogEvents"], Resource = "*" },
      { Sid = "Index", Effect = "Allow", Action = ["es:ESHttpGet"], Resource = "*" },
    ]
  })
}

resource "aws_iam_policy" "spare" {
  name   = "spare"
  policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "*", Resource = "*" }] })
}

resource "aws_sns_topic" "decrypted" {
  name              = "decrypted"
  kms_master_key_id = "alias/aws/sns"
}

module "logs" {
  source   = "./logs"
  for_each = { crawler = 30, ranker = 60 }
  name     = each.key
  days     = each.value
}

check "small_network" {
  assert {
    condition     = aws_vpc.main.cidr_block == "10.6.0.0/24"
    error_message = "The network is too large."
  }
}
