# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The output of the playbooks behind `hosttune tune`."""

from __future__ import annotations

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Only what hosttune's tasks print for people
version_added: 2.0.0
author: The hosttune maintainers (!UNKNOWN)
description:
  - Leaves out Ansible's banners, results and recap. It prints the table of C(--check --diff), and each failure that the
    summary does not give.
"""

from typing import Any

from ansible.plugins.callback import CallbackBase
from ansible.utils.display import Display

from ..plugin_utils.task.ansible_api import Reported, reported


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "hosttune.gpu.brief"

    def _print_failure(self, task: Reported) -> None:
        if not task.result.get("summed_up") and "quiet" not in task.tags:
            Display().display(f"{task.host}: {task.result.get('msg') or task.result.get('stderr') or 'failed'}")

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._print_failure(reported(result))

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._print_failure(reported(result))

    def v2_on_file_diff(self, result: Any) -> None:
        diff = reported(result).result.get("diff")
        if isinstance(diff, dict) and "prepared" in diff:
            Display().display(f"\n{diff['prepared']}")
