from fraud_core.ui.cli.common import print_table


def test_a_merchants_name_cannot_command_the_terminal(capsys):
    print_table(["value"], [["shop\x1b]0;title\x07"]])
    assert r"shop\x1b]0;title\x07" in capsys.readouterr().out
