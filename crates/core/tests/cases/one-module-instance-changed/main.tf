variable "retention" {
  type = map(number)
}

module "journal" {
  source   = "./journal"
  for_each = var.retention
  name     = each.key
  days     = each.value
}
