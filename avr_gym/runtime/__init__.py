"""What any long job needs: safe files, locks, YAML, the check before a resume, and workers."""
