"""Monitoring and the HTML page."""
