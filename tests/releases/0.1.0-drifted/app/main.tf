provider "restapi" {
  write_returns_object = true
}

resource "restapi_object" "thing" {
  for_each = toset(["changed"])
  path     = "/things"
  data     = jsonencode({ id = each.key, colour = "blue" })
}

resource "restapi_object" "changed_and_edited" {
  path = "/things"
  data = jsonencode({ id = "edited", colour = "blue", size = 2 })
}

resource "restapi_object" "secret" {
  path = "/things"
  data = jsonencode({ id = "secret", password = "planted-first" })
}

resource "local_file" "deleted" {
  filename = "deleted.txt"
  content  = "gone"
}

resource "terraform_data" "knock_on" {
  input = local_file.deleted.id
}

resource "terraform_data" "perpetual" {
  input = timestamp()
}

resource "terraform_data" "unapplied" {
  input = "two"
}
