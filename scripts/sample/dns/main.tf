resource "aws_ssm_parameter" "domain" {
  name           = "/shop/domain"
  type           = "String"
  insecure_value = "shop.example.com"
}
