---
# For a host that no other profile recognises. The generic defaults are those of the variables themselves.
title: Generic host
gpus:
  "2b00": {model: Thor, integrated: true, cuda_arch: sm_110}
  "2230": {model: RTX A6000, cuda_arch: sm_86}
  "26b1": {model: RTX 6000 Ada, cuda_arch: sm_89}
