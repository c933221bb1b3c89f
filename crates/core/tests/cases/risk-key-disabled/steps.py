# A [[risk]] row in config/knowledge/aws.toml makes a disabled key critical. Copy this case to test another row.

TOOL = "tofu"


def steps(case):
    case.apply()
    case.aws("kms").disable_key(KeyId=case.stored("aws_kms_key.ledger"))
    case.check("the key is disabled by hand")
