"""What leaves the lab: exports of the data, and reports."""
