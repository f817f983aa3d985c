"""Tests, and their fixtures, that use a real model, container, runner or browser."""
