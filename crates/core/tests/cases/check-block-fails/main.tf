resource "terraform_data" "seats" {
  input = 12
}

check "licence" {
  assert {
    condition     = terraform_data.seats.output <= 10
    error_message = "There are more seats than licences."
  }
}
