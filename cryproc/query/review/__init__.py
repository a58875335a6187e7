"""The review loop: choose clips for a person to correct, and take the corrections in as labels."""
