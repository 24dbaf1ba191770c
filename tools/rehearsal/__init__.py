"""Takes a stack through its whole life on localcloud, using both only as a user would."""
