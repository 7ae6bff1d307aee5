"""A live setting says how to read and write it. The one engine here does the rest, the same for all of them.

It notes each original before the first write, restores what is no longer wanted, lets running jobs come first,
reads every write back, and names what it could not do.
"""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Generic

from ..base.common import HosttuneError
from ..model.record import Live
from ..model.work import Resource
from .handler import Handler
from .transaction import Opts, Transaction, W
from .work import EVERYTHING

AFTER_THE_JOB = "run again when the job has ended, or with hosttune_disrupt=true"


class Unreadable(Exception):
    """A subject exists, but its value cannot be read now. `fix` says what would let a revert go on."""

    def __init__(self, why: str, fix: str) -> None:
        super().__init__(why)
        self.fix = fix


class Setting(Generic[W]):
    """One live setting. A subject is what holds one value, such as a device; by default a file in /sys or /proc."""

    name: ClassVar[str]  # its key in the plan and in the state file
    unit: ClassVar[str | None] = None  # what sets it at boot; running the same now proves that it will
    takes: ClassVar[tuple[Resource, ...]] = EVERYTHING  # what a live change can take from running programs
    cuts_off: ClassVar[bool] = False  # whether a value can cut the host off, and so is tried before it is saved
    label: ClassVar[str] = "{}"  # what people call a subject
    summary: ClassVar[str | None] = None  # one name for a change to all subjects
    hint: ClassVar[str] = ""  # for a value that does not read back

    def __init__(self, tx: Transaction[W, Any]) -> None:
        self.tx = tx
        self.host = tx.host

    @property
    def value(self) -> object:
        """The wanted value, for a base class that serves settings of several names."""
        return self.tx.wanted[self.name]

    def targets(self) -> Mapping[str, Live]:
        """The value for each subject that is there now. It is asked only while the setting is wanted."""
        raise NotImplementedError

    def read(self, subject: str) -> Live | None:
        """None where the subject is gone. Raises Unreadable."""
        text = self.host.text(subject)
        if text is None and self.host.exists(subject):
            raise Unreadable(
                "it cannot be read, as that of an offline CPU", "bring the CPU online and run again, or reboot"
            )
        return text

    def write(self, values: Mapping[str, Live]) -> str:
        """Set subjects that have one title. Returns the system's error message, if it has one."""
        return "; ".join(filter(None, (self.tx.system.poke(path, str(value)) for path, value in values.items())))

    def write_command(self, subject: str, value: Live) -> str:
        """A shell command, of builtins only, that sets one subject.

        A setting with `cuts_off` needs it for its rollback.
        """
        return f"printf '%s\\n' {shlex.quote(str(value))} >{shlex.quote(subject)}"

    def run(self, *argv: str) -> str:
        """Run a command. Returns its error message, if it fails."""
        done = self.tx.system.run(argv, 60)
        return " ".join((done.err or done.out).split()) or f"exit status {done.rc}" if done.rc else ""

    def title(self, subject: str) -> str:
        """The name of a subject in messages. Subjects with the same title are written together."""
        return self.label.format(subject)

    def show(self, values: Mapping[str, Live]) -> str:
        """Values for a diff or a message."""
        return ", ".join(sorted({str(value) for value in values.values()}))

    def holds(self, subject: str, now: Live, target: Live) -> bool:
        """Whether a value is as good as the wanted one."""
        return now == target

    def dropped(self, subject: str) -> bool:
        """Whether the setting no longer covers a subject, so that its original is restored.

        An unplugged one is still covered.
        """
        return False

    def originals(self) -> Mapping[str, Live]:
        """What a revert restores, by subject."""
        return self.tx.originals(self.name)

    def taken_by(self, subject: str, value: Live) -> tuple[Resource, ...]:
        """The resources that this change takes from running programs. It waits while any of them is in use."""
        return self.takes

    def waits(self) -> str | None:
        """Why the setting cannot be made live now, as a note for the user."""
        return None

    def blocked(self) -> str | None:
        """Why the host forbids a change, with the fix."""
        return None

    def wrong(self) -> dict[str, tuple[Live, Live]]:
        """The live and the wanted value of each subject that differs."""
        found = {subject: (_value(self, subject), target) for subject, target in self.targets().items()}
        return {
            s: (now, target) for s, (now, target) in found.items() if now is not None and not self.holds(s, now, target)
        }


def _value(setting: Setting, subject: str) -> Live | None:
    try:
        return setting.read(subject)
    except Unreadable:
        return None


def _grouped(subjects: Iterable[str], title: Callable[[str], str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for subject in subjects:
        groups.setdefault(title(subject), []).append(subject)
    return groups


def _in_brackets(output: str) -> str:
    return f" ({output})" if output else ""


def remember(setting: Setting) -> None:
    """Record the original values of a wanted setting."""
    for subject, target in setting.targets().items():
        now = _value(setting, subject)
        setting.tx.remember(setting.name, subject, now, now is not None and not setting.holds(subject, now, target))


def _restore(setting: Setting, title: str, originals: Mapping[str, Live]) -> bool:
    """Restore original values, and return whether they read back. If not, the run and the audit name them."""
    tx, live = setting.tx, {setting.name: list(originals)}
    try:
        now = {s: value for s in originals if (value := setting.read(s)) not in (None, originals[s])}
        back = {subject: originals[subject] for subject in now}
        if user := tx.user_of(resource for s in back for resource in setting.taken_by(s, back[s])):
            tx.leave(title, user.text, AFTER_THE_JOB, "job", live)
            return False
        if now and tx.announce(f"{title} restored", setting.show(now), setting.show(back)):
            output = setting.write(back)
            still = {s: value for s in back if (value := setting.read(s)) not in (None, back[s])}
            if still:
                why = f"it reads {setting.show(still)}, not {setting.show(back)}{_in_brackets(output)}"
                tx.leave(title, why, "fix that and run again, or reboot", "reboot", live)
                return False
    except Unreadable as error:
        tx.leave(title, str(error), error.fix, "reboot", live)
        return False
    return True


def restore(setting: Setting, whole: bool) -> None:
    """Restore all originals, or only those of the subjects that the setting has dropped."""
    originals = {s: value for s, value in setting.originals().items() if whole or setting.dropped(s)}
    for title, subjects in _grouped(originals, setting.title).items():
        if _restore(setting, title, {subject: originals[subject] for subject in subjects}):
            for subject in subjects:
                setting.tx.forget(setting.name, subject)


def _waits_for_work(setting: Setting, wrong: Mapping[str, tuple[Live, Live]]) -> bool:
    """Whether the change waits for a running program. One unit or file sets all subjects, so they wait together."""
    tx = setting.tx
    user = tx.user_of(resource for subject, (_now, new) in wrong.items() for resource in setting.taken_by(subject, new))
    if wrong and setting.unit and not user:
        user = tx.stale_unit(setting.unit)
    if user:
        tx.wait_for(user, f"the change to {setting.name}", list(wrong))
    return user is not None


def _change(setting: Setting) -> str | None:
    """Announce what differs, and write it unless a unit will. Returns None if there is nothing to read back."""
    tx = setting.tx
    note = setting.waits()
    wrong = {} if note else setting.wrong()
    if note:
        tx.notes += [] if note in tx.notes else [note]
        return None
    if _waits_for_work(setting, wrong):
        return None
    if wrong and (blocked := setting.blocked()):
        tx.result["blocked"] = blocked
        return None
    output = []
    for title, subjects in _grouped(wrong, lambda subject: setting.summary or setting.title(subject)).items():
        now, wanted = ({subject: wrong[subject][side] for subject in subjects} for side in (0, 1))
        if tx.change(title, setting.show(now), setting.show(wanted)) and not setting.unit:
            output.append(setting.write(wanted))
    return "; ".join(filter(None, output)) if wrong and not tx.check else None


def read_back(setting: Setting, output: str) -> None:
    """Raise unless every subject has its wanted value. `output` is what the write printed."""
    wrong = setting.wrong()
    for title, subjects in _grouped(wrong, setting.title).items():
        now, wanted = (setting.show({subject: wrong[subject][side] for subject in subjects}) for side in (0, 1))
        others = f", and {len(wrong) - len(subjects)} more differ" if len(wrong) > len(subjects) else ""
        raise HosttuneError(
            f"hosttune_{setting.name}: {title} does not read back as {wanted}, but as {now}{others}"
            f"{_in_brackets(output)}. {setting.hint}".rstrip()
        )


class SettingsHandler(Handler[W, Opts]):
    """A concern whose live part is its settings. They are set in order, and restored in reverse."""

    SETTINGS: ClassVar[tuple[type[Setting], ...]]

    def __init__(self, tx: Transaction[W, Opts]) -> None:
        super().__init__(tx)
        self.settings = [kind(tx) for kind in self.SETTINGS]
        self.managed = [setting for setting in self.settings if self.manages(setting.name)]

    def before(self) -> None:
        super().before()
        for setting in self.managed:
            remember(setting)

    def after(self) -> None:
        for setting in reversed(self.settings):
            if setting.name not in self.tx.kept:
                restore(setting, whole=self.restores(setting.name))
        untried = [setting for setting in self.managed if not setting.cuts_off]
        changed = {setting: output for setting in untried if (output := _change(setting)) is not None}
        of_units = {unit: self.start(unit) for unit in dict.fromkeys(s.unit for s in changed) if unit}
        for setting, output in changed.items():
            read_back(setting, of_units.get(setting.unit or "", output))
