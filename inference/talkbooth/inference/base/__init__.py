"""What every floor above uses: the `System` interface, sound, errors, and finding CUDA."""
