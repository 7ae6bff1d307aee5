---
platforms:
  - name: spark-1
    parallel: true
