"""What an object is: its surface, its symmetries, and which of its sides were shown."""
