---
# Made by scripts/generate-docs.
galaxy_info:
  author: The hosttune maintainers
  description: Keep the last good boot, and return to it when a new one fails
  license: GPL-3.0-or-later
  min_ansible_version: '2.16'
dependencies: []
