"""Image arithmetic: sky, noise, gaps and polar grids."""
