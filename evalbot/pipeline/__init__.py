"""The steps that carry data from files and models to the pure gate. The CLI and the Action call these."""
