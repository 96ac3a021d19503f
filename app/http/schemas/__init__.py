"""The shapes of requests and replies. They give both the validation and the OpenAPI schema."""
