"""Finds secrets and personal data, to replace them in traces and mask them in reports. It calls nobody."""
