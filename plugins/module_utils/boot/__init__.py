"""Boot loaders and the trial boot. docs/boot.md describes both for users.

The guard holds to these invariants, whatever the order of events:

1. GRUB never chooses a fallback that is not there. With a missing or damaged copy, or without the management port's
   module, nothing is counted.
2. What must come back shrinks only when the owner says so. An update while the link is down excuses nothing.
3. The last good boot is replaced only by one that brought all of that back. A run repairs the fallback from its own
   copies where it can.
4. A healthy boot is not rebooted or rejected for an error of the guard's. The count needs no free space and no boot
   state. Without Python the deadline's script checks the port and sshd, and ends the counting.
5. A bad boot ends on the fallback within two attempts. Rebuilding the initrd during a trial does not reset the count.
6. The fallback runs with the settings that it was good with. It has its own copy of the owner's values, and skips the
   pages and isolation of another kernel command line.
7. The rest is left as it was found. A running watchdog runs on, nothing starts in kdump's kernel, and the copies leave
   room in /boot for one more kernel and initrd.
8. Where the guard cannot do its job, the audit says so: `boot` is `ok` only if every part could run at the next boot.

The count is not in `grubenv`, which Ubuntu rewrites in every boot: after a crash GRUB would count in the old copy.
"""
