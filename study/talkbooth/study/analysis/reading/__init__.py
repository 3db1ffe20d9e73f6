"""The one reading of a study: `study_reader` opens it, `rows` fetches its record, and `counting` says what counts."""
