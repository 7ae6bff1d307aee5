---
- name: Start the ranks
  hosttune.gpu.collective_test:
    stage: start
    groups: "{{ __hosttune_groups }}"
    number: "{{ __hosttune_first + __hosttune_index }}"

- name: Wait for them
  hosttune.gpu.collective_test:
    stage: collect
    groups: "{{ __hosttune_groups }}"
    number: "{{ __hosttune_first + __hosttune_index }}"

- name: Evaluate the round # noqa: run-once[task]
  hosttune.gpu.collective_test:
    stage: evaluate
    groups: "{{ __hosttune_groups }}"
  run_once: true
