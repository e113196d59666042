"""What a fraud desk does besides reviewing: rules, lists and incidents."""
