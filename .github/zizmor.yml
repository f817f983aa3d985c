rules:
  unpinned-uses:
    config:
      # These workflows are made to be read and copied, and use only GitHub's own actions and evalbot,
      # so a release tag will do in place of a commit hash.
      policies:
        "*": ref-pin
