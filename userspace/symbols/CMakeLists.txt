# bcc_bpf has the symbolizer without the 200 MB of LLVM that bcc brings.
wbtrace_outside(libelf libelf)
wbtrace_library(symbols wbt_sys bcc_bpf outside::libelf)
