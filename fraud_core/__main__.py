from fraud_core.ui.cli.main import main

main()
