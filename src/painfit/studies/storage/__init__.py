"""Output folders, and the records in them."""
