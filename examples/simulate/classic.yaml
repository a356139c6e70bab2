# One large job, then a small one.
nodes:
  - {count: 4, memory: 8g, vcores: 8}

applications:
  - name: large
    user: ada
    queue: batch
    tasks:
      - {count: 400, memory: 1g, duration: 20s..40s}

  - name: small
    user: grace
    queue: adhoc
    submit: 1m
    tasks:
      - {count: 45, memory: 1g, duration: 20s..40s}
