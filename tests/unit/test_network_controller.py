"""The controller's side of a change to the ports: a connection that is really new, and a worker left alone."""

import os
import signal
import subprocess
import sys
from types import SimpleNamespace

from ansible_collections.hosttune.gpu.plugins.plugin_utils.task.reconnect import connects_afresh

WORKER = """
import multiprocessing, os, time
from types import SimpleNamespace
from ansible_collections.hosttune.gpu.plugins.plugin_utils.run.target import Target

def work(parent):
    def module(name, args, task_vars):
        print("sent", flush=True)
        return {"steps": [{"changes": [], "notes": []}]}

    action = SimpleNamespace(check_mode=False, run_module=module)
    target = Target(action, {"inventory_hostname": "spark-1"})
    target.apply("network", {})
    while os.getppid() == parent:
        time.sleep(0.05)
    target.apply("network", {})

multiprocessing.get_context("fork").Process(target=work, args=[os.getpid()]).start()
"""


def test_a_worker_changes_nothing_once_its_controller_is_killed(tmp_path):
    env = dict(os.environ, ANSIBLE_LOCAL_TEMP=str(tmp_path), PYTHONPATH=os.pathsep.join(sys.path))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WORKER], env=env, **pipes) as controller:
        assert controller.stdout.readline() == "sent\n"
        controller.send_signal(signal.SIGKILL)
        assert controller.stdout.read() == ""
        assert f"(pid {controller.pid}) has ended" in controller.stderr.read()


class Pooled:
    """Like Mitogen's: it holds its connection until `close`, and takes it from a pool that is keyed by ssh_args."""

    transport = "ssh"

    def __init__(self):
        self.options, self.pool, self.held, self.accepting = {"ssh_args": "-C"}, {"-C"}, True, True
        self.get_option, self.set_option = self.options.get, self.options.__setitem__

    def close(self):
        self.held = False

    def run(self, command):
        if not self.held and self.accepting:
            self.pool.add(self.options["ssh_args"])
        self.held = self.held or self.options["ssh_args"] in self.pool
        return {"rc": 0 if self.held else 255}


def test_a_pooled_connection_does_not_pass_for_a_new_one():
    connection = Pooled()
    action = SimpleNamespace(connection=connection, run_shell=connection.run)
    assert connects_afresh(action, 0)
    connection.accepting = False
    assert not connects_afresh(action, 0)
    assert connection.run("true") == {"rc": 0}
