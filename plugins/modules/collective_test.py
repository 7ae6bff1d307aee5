#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: collective_test
short_description: The steps of the playbook hosttune.gpu.collective_test
version_added: 2.0.0
author: The hosttune maintainers (!UNKNOWN)
description:
  - Runs a real all-reduce across a cluster's hosts, and narrows a fault to a pair. Nothing is changed.
  - The steps depend on each other. Run the playbook rather than this module.
options:
  stage:
    description:
      - V(survey) asks a host whether it is free, and V(plan) and V(narrow) return the rounds.
      - V(start), V(collect) and V(evaluate) run one round, and V(show) prints the likely causes.
    type: str
    required: true
    choices: [survey, plan, start, collect, evaluate, narrow, show]
  groups:
    description: For a round, the hosts of each all-reduce.
    type: list
    elements: list
    default: []
  number:
    description: The round's number.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Take the first step
  hosttune.gpu.collective_test:
    stage: survey
"""

RETURN = r"""
rounds:
  description: The groups of each round.
  type: list
  returned: when O(stage=plan) or O(stage=narrow)
unproved:
  description: The hosts that failed, or were left alone.
  type: list
  elements: str
  returned: when O(stage=show)
"""
