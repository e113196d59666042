"""What runs on this machine: a private PostgreSQL, Airflow's processes and the demo."""
