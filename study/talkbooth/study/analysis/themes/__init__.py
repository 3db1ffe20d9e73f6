"""What people asked about, and why they chose as they did."""
