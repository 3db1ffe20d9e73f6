"""Getting a study onto other machines, and its sessions back."""
