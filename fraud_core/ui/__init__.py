"""What people use: the command line, Airflow's tasks and the report."""
