"""Users' tables and specs in, safe writes out."""
