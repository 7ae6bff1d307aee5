#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apply
short_description: Write a role's files and set its live values
version_added: 1.0.0
author: The hosttune maintainers (!UNKNOWN)
description:
  - Every write of the collection's roles goes through this module.
  - It takes the host's lease, records each original, writes, reads back, and supports check mode and diffs.
  - Files that the concern owned and that are no longer listed are restored.
options:
  concern:
    description: The concern, which is also the name of its role. Required.
    type: str
  files:
    description:
      - The files to own. Each has a C(path), and a C(template) of the role or C(program) for the concern's program.
      - C(mode) defaults to 0644. With C(setting), the file is owned only while the plan wants that setting.
    type: list
    elements: dict
  units:
    description: The units among the files that are to be enabled.
    type: list
    elements: str
  state:
    description: C(absent) restores the whole concern, whatever the plan wants.
    type: str
    choices: [planned, absent]
    default: planned
"""

EXAMPLES = r"""
- name: Restore the governor
  hosttune.gpu.apply:
    concern: governor
    state: absent
"""

RETURN = r"""
changes:
  description: What was changed.
  type: list
  returned: success
left:
  description: What could not be restored yet.
  type: list
  returned: success
notes:
  description: What could not be done at once.
  type: list
  returned: success
"""
