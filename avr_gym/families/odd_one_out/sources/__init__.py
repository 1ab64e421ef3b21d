"""Real data: P3, O3, SalBench and users' own images. docs/odd-one-out-data.md gives the formats."""
