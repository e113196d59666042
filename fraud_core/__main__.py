from fraud_core.cli.main import main

main()
