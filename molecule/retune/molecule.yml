---
platforms:
  - name: spark-1
    state: tuned
  - name: spark-2
    state: tuned
