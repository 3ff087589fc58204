"""What leaves lensfind: catalogues and pictures."""
