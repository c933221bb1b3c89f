# Ten resources per unit.

variable "name" {
  type = string
}

variable "units" {
  type = number
}

provider "aws" {}

resource "aws_vpc" "main" {
  count      = var.units
  cidr_block = "10.${count.index}.0.0/16"
  tags       = { Name = "${var.name}-${count.index}" }
}

resource "aws_subnet" "public" {
  count      = var.units
  vpc_id     = aws_vpc.main[count.index].id
  cidr_block = "10.${count.index}.1.0/24"
}

resource "aws_subnet" "private" {
  count      = var.units
  vpc_id     = aws_vpc.main[count.index].id
  cidr_block = "10.${count.index}.2.0/24"
}

resource "aws_route_table" "private" {
  count  = var.units
  vpc_id = aws_vpc.main[count.index].id
}

resource "aws_security_group" "web" {
  count  = var.units
  name   = "${var.name}-${count.index}"
  vpc_id = aws_vpc.main[count.index].id

  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = ["10.0.0.0/8"]
  }
}

resource "aws_iam_role" "app" {
  count = var.units
  name  = "${var.name}-${count.index}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_cloudwatch_log_group" "app" {
  count             = var.units
  name              = "${var.name}-${count.index}"
  retention_in_days = 30
}

resource "aws_ssm_parameter" "release" {
  count = var.units
  name  = "${var.name}-${count.index}"
  type  = "String"
  value = "release-1.4.2"
}

resource "aws_ecr_repository" "app" {
  count = var.units
  name  = "${var.name}-${count.index}"
}

resource "aws_sns_topic" "events" {
  count = var.units
  name  = "${var.name}-${count.index}"
}
