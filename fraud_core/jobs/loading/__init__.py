"""Files of transactions and labels, from the inbox into the store."""
