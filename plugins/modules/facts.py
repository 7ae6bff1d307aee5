#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: facts
short_description: Read a GPU networking host
version_added: 1.0.0
author: The hosttune maintainers (@hosttune)
description:
  - Reports the platform, CPUs, memory, NICs, GPUs, boot loader, lockdown and management port. Needs no driver.
  - With C(hosttune_root) set it reads that snapshot instead. The action plugin fills in the options.
options:
  profiles:
    description: The profiles, as JSON. Filled in by the action plugin.
    type: str
  pynvml:
    description: The controller's pynvml, compressed. Filled in by the action plugin.
    type: str
  root:
    description: A snapshot to read. Filled in by the action plugin from C(hosttune_root).
    type: path
  build:
    description: The mark of the controller's code. Filled in by the action plugin.
    type: str
"""

EXAMPLES = r"""
- name: Read the host
  hosttune.gpu.facts:
  register: hosttune
"""

RETURN = r"""
facts:
  description: What C(hosttune facts --json) prints.
  type: dict
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.program import installed


def main() -> None:
    module = AnsibleModule(
        {
            "profiles": {"type": "str", "no_log": True},
            "pynvml": {"type": "str", "no_log": True},
            "root": {"type": "path"},
            "build": {"type": "str"},
        },
        supports_check_mode=True,
    )
    server = installed("facts.request", module.params["build"])
    if server is None:
        from ..module_utils.facts import request

        server = request
    result = server.serve(module.params)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)


if __name__ == "__main__":
    main()
