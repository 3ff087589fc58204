"""From the bytes of one file to planes."""
