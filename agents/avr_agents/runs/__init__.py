"""The run folder: its typed records, its reader and its writer."""
