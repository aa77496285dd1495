"""Other libraries' versions of our methods, models and readers, each imported when it is used."""
