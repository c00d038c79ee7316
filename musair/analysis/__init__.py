"""Facts about IR that passes and engines share."""
