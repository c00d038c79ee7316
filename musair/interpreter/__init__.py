"""The batched interpreter and its checker. Not public."""
