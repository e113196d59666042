"""What a person does now and then: set up, back up, grant access, erase a card."""
