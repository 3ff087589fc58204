"""What a model says of each object: computed in batches, and kept as it comes."""
