module "trail" {
  source = "./trail"
  tags   = { Released = timestamp() }
}

data "aws_cloudwatch_log_group" "trail" {
  name       = "trail"
  depends_on = [module.trail]
}

resource "aws_cloudwatch_log_stream" "logins" {
  name           = "logins"
  log_group_name = split(":", data.aws_cloudwatch_log_group.trail.arn)[6]
}

resource "aws_ssm_parameter" "logins_stream" {
  name           = "/books/logins-stream"
  type           = "String"
  insecure_value = aws_cloudwatch_log_stream.logins.arn
}
