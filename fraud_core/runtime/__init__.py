"""Airflow's processes for a workspace, and the steps that its tasks run."""
