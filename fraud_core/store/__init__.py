"""All of PostgreSQL: the local server, migrations, bulk transfer and queries."""
