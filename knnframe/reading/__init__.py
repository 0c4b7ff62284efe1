"""Users' files as frames: `read_data` and `clean_names`."""
