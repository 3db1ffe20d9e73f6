"""The statistics of ratings, on plain arrays. The rest of Talkbooth uses `analysis.ratings`."""
