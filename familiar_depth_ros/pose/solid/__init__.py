"""The shape and pose of objects that were taught by posed views."""
