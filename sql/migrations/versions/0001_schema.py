"""The first schema: the SQL files of `0001/`, in order."""

from pathlib import Path

from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    cursor = op.get_bind().connection.cursor()
    for script in sorted(Path(__file__).with_name(revision).glob("*.sql")):
        cursor.execute(script.read_text(encoding="utf-8"))
