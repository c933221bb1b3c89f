variable "phrase" {
  type      = string
  sensitive = true
  default   = "PLANTED-backup-phrase"
}

resource "terraform_data" "backup" {
  input = "backup --daily --unlock ${nonsensitive(var.phrase)}"
}
