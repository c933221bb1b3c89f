locals {
  now = timestamp()
}

resource "aws_sns_topic" "closing" {
  name = "closing"
  tags = { Touched = local.now }
}

resource "aws_sns_topic" "opening" {
  name = "opening"
  tags = { Born = local.now }

  lifecycle {
    ignore_changes = [tags["Born"]]
  }
}

resource "terraform_data" "reindex" {
  triggers_replace = [uuid()]
}
