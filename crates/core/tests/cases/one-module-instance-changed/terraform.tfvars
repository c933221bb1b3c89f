retention = { purchases = 180, sales = 400 }
