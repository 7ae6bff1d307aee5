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

import base64
import json
import zlib

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.common import HosttuneError
from ..module_utils.facts.gather import gather
from ..module_utils.host import Host


def _host(root: str | None) -> Host:
    if root is None:
        return Host()
    from ..module_utils.snapshot import open_snapshot

    return open_snapshot(root)


def main() -> None:
    module = AnsibleModule(
        {
            "profiles": {"type": "str", "no_log": True},
            "pynvml": {"type": "str", "no_log": True},
            "root": {"type": "path"},
        },
        supports_check_mode=True,
    )
    packed = module.params["pynvml"]
    source = zlib.decompress(base64.b64decode(packed)).decode() if packed else None
    try:
        facts = gather(_host(module.params["root"]), json.loads(module.params["profiles"]), source)
    except HosttuneError as error:
        module.fail_json(msg=str(error))
    # As one string, which Ansible passes on without walking through it.
    module.exit_json(changed=False, json=json.dumps(facts))


if __name__ == "__main__":
    main()
