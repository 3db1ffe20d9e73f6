"""The engines, which run inside workers. Each imports its native library only when it is built."""
