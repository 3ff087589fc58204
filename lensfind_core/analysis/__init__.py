"""Results for each object: their columns, batches, resuming and storage."""
