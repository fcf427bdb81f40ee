# bcc_bpf has the symbolizer without the 200 MB of LLVM that bcc brings.
find_library(BCC_BPF bcc_bpf REQUIRED)
wbtrace_library(symbols wbt_sys ${BCC_BPF})
