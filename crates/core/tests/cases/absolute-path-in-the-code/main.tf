resource "terraform_data" "template" {
  input = abspath("${path.module}/letter.txt")
}
