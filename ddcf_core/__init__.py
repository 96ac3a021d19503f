"""What serving and training share: the model, its artifact and the database. Never torch or FastAPI."""
