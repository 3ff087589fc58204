"""Objects on a survey's large images."""
