#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Plan a host's tuning
version_added: 1.0.0
author: The hosttune maintainers (@hosttune)
description:
  - Reads the host and works out, from its profile and the C(hosttune_*) variables, what it should be.
  - Fails with every problem where the plan cannot work. Changes nothing.
options: {}
"""

EXAMPLES = r"""
- name: Plan the host
  hosttune.gpu.plan:
  register: hosttune
"""

RETURN = r"""
plan:
  description: What C(hosttune plan --json) prints.
  type: dict
  returned: success
"""
