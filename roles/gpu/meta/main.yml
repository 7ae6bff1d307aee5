---
# Made by scripts/generate-docs.
galaxy_info:
  author: The hosttune maintainers
  description: Set persistence mode, the clock lock and nvidia_peermem
  license: GPL-3.0-or-later
  min_ansible_version: '2.16'
dependencies: []
