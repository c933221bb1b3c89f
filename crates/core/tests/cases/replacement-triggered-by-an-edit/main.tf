resource "terraform_data" "generation" {
  input = "first"
}

resource "aws_sns_topic" "notices" {
  name = "notices"

  lifecycle {
    replace_triggered_by = [terraform_data.generation]
  }
}
