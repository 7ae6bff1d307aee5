---
platforms:
  - name: spark-1
  - name: spark-2
