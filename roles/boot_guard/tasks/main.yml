---
- name: Keep the last good boot, and put any other on trial
  hosttune.gpu.apply:
    concern: boot_guard
    files:
      - {path: /usr/local/libexec/hosttune/boot-guard, program: true, mode: "0755"}
      - {path: /etc/hosttune/boot-deadline, template: boot-deadline.sh.j2, mode: "0755"}
      - {path: /etc/hosttune/boot-deadline-pause, template: boot-deadline-pause.sh.j2, mode: "0755"}
      - {path: /etc/profile.d/hosttune-boot-deadline.sh, template: boot-deadline-notice.sh.j2}
      - {path: /etc/systemd/system/hosttune-boot-deadline.service, template: hosttune-boot-deadline.service.j2}
      - {path: /etc/systemd/system/hosttune-boot-confirm.service, template: hosttune-boot-confirm.service.j2}
      - {path: /etc/systemd/system/hosttune-boot-arm.service, template: hosttune-boot-arm.service.j2}
      - {path: /etc/kernel/postinst.d/zzz-hosttune, template: arm-hook.sh.j2, mode: "0755"}
      - {path: /etc/kernel/postrm.d/zzz-hosttune, template: arm-hook.sh.j2, mode: "0755"}
      - {path: /etc/initramfs/post-update.d/zzz-hosttune, template: arm-hook.sh.j2, mode: "0755"}
      - {path: /etc/grub.d/99_hosttune, template: grub-section.sh.j2, mode: "0755"}
      - {path: /etc/default/grub.d/zz-hosttune_guard.cfg, template: zz-hosttune_guard.cfg.j2}
    units: [hosttune-boot-deadline.service, hosttune-boot-confirm.service, hosttune-boot-arm.service]
  tags: [boot_guard]
