resource "terraform_data" "year" {
  input = "calendar"
}
