resource "aws_cloudwatch_log_group" "wages" {
  name              = "/books/wages"
  retention_in_days = 1096
}
