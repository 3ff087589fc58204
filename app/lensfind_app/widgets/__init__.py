"""What several workspaces draw with."""
