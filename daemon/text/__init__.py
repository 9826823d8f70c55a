"""Reading text: shell lines, documents, rules and names. Nothing here touches the database."""
