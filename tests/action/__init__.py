"""The Action, run through the command line against real git repositories and the HTTP stand-ins."""
