module "archive" {
  source = "./server"
  backup = "nightly"
}
