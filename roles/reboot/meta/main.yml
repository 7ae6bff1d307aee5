---
# Made by scripts/generate-docs.
galaxy_info:
  author: The hosttune maintainers
  description: Reboot a host that waits for it, where that is asked for and safe
  license: GPL-3.0-or-later
  min_ansible_version: '2.16'
dependencies: []
