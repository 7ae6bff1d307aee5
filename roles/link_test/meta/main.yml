---
# Made by scripts/generate-docs.
galaxy_info:
  author: The hosttune maintainers
  description: Ping between the declared ports with full-size frames
  license: GPL-3.0-or-later
  min_ansible_version: '2.16'
dependencies: []
