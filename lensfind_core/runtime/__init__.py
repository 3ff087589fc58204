"""What any program needs: batches, pools, safe files, SQLite, model files and extras."""
