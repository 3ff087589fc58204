"""The Compare workspace: eye against machine."""
