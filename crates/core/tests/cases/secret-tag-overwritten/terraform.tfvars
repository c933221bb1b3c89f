pairing = "PLANTED-from-variable"
