"""The review console: pages that work through the signed-in person's own database login."""
