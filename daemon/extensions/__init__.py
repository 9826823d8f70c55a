"""Extensions: reading, checking and installing packages. None of their code is ever imported here."""
