---
# Read by ansible-builder when it builds an execution environment, for AWX, that holds this collection.
version: 1
dependencies:
  python: meta/ee-requirements.txt
