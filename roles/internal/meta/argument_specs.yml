---
argument_specs:
  main:
    short_description: Private. The task files that the runbooks share
    options: {}
