"""The files that `evalbot init` writes: a starter config, and the workflows for any config."""
