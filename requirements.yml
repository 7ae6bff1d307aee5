---
# Installs this checkout's last commit as hosttune.gpu, which needs no other collection:
#   ansible-galaxy collection install -r requirements.yml
# In your own project, copy the entry and put the repository's git URL in its name.
collections:
  - name: ./.git
    type: git
