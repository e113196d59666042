"""The tables of 0.2.0: the SQL files of `0002/`, in order."""

from pathlib import Path

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    cursor = op.get_bind().connection.cursor()
    for script in sorted(Path(__file__).with_name(revision).glob("*.sql")):
        cursor.execute(script.read_text(encoding="utf-8"))
