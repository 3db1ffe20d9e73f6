"""The Bradley-Terry model of one connected group: its fit and its errors."""
