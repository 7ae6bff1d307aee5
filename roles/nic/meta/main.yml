---
# Made by scripts/generate-docs.
galaxy_info:
  author: The hosttune maintainers
  description: Set ring sizes and pause frames, and keep them across a replug
  license: GPL-3.0-or-later
  min_ansible_version: '2.16'
dependencies: []
