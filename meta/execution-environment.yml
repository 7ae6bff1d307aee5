---
# Read by ansible-builder when it builds an execution environment, for AWX, that holds this collection.
dependencies:
  python: meta/ee-requirements.txt
