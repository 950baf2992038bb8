"""Pull requests and issues on a forge, which is GitHub or Gitea."""
