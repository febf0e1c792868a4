"""Reading experiments back from the server."""
