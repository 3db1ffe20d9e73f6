"""From a study's record or an imported file to findings. The statistics themselves are in `talkbooth.ranking`.

`reading` opens a study and `importers` reads other tools' files. Both give `Votes`, and `standings` ranks those.
"""
