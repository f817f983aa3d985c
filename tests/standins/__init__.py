"""Stand-ins for what evalbot talks to, served over real HTTP on loopback."""
