# Never applied, so its checks fail: an empty state usually means a wrong backend.
resource "terraform_data" "batch" {}
