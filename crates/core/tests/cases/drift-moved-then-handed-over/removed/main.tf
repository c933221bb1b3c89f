removed {
  from = aws_cloudwatch_log_group.salaries

  lifecycle {
    destroy = false
  }
}
