"""Laying results out for people: tables and notes, the report and the export."""
