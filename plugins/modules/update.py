#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: update
short_description: The steps of the playbook hosttune.gpu.update
version_added: 2.0.0
author: The hosttune maintainers (!UNKNOWN)
description:
  - Updates a host's kernel and driver, and restores them if they fail.
  - M(hosttune.gpu.retune) orders the hosts and sums up.
  - The steps depend on each other. Run the playbook rather than this module.
options:
  stage:
    description:
      - V(survey) reads a host, and asks apt what it would install.
      - V(prepare) fetches the new packages and keeps the old ones.
      - V(install) installs, reboots, and waits for the host's verdict.
    type: str
    required: true
    choices: [survey, prepare, install]
"""

EXAMPLES = r"""
- name: Find the hosts that have an update
  hosttune.gpu.update:
    stage: survey
"""

RETURN = r"""
go:
  description: Whether the host is ready to be drained and updated.
  type: bool
  returned: when O(stage=prepare)
is_back:
  description: Whether the host has been through its reboot.
  type: bool
  returned: when O(stage=install)
"""
