from ansible_collections.hosttune.gpu.plugins.module_utils.audit.result import result
from ansible_collections.hosttune.gpu.plugins.module_utils.audit.run import report
from ansible_collections.hosttune.gpu.plugins.plugin_utils import summary
from machines import igx


def test_each_outcome_has_its_word_and_its_count(tmp_path):
    machine = igx(tmp_path)
    waiting = report(machine.facts(), machine.plan(), [result("cmdline", "boot line", "pending", waits="reboot")])
    notes = {
        "waits": {"report": waiting},
        "silent": {},
        "sudo": {"failure": {"message": "Missing sudo password"}},
        "drain": {"report": waiting, "run": {"applied": []}},
    }
    notes = {name: {**dict.fromkeys(summary.NOTES), **note} for name, note in notes.items()}
    said = "\n".join(summary.lines(notes, check_mode=False))
    for words in ("silent: UNREACHABLE", "sudo: FAILED. Missing sudo", "drain: FAILED", "reboot: waits (for cmdline)."):
        assert words in said
    totals = summary.totals(notes)
    assert [totals[f"hosts_{key}"] for key in ("unreachable", "failed", "waiting_for_reboot")] == [1, 2, 1]
