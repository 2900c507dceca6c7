"""The stored study: its records, and the folder that holds them."""
