"""`slipway init`: a project of the user's own, from a shipped stack. `stacks` is a link to the checkout's."""
