// Where libbpf looks for the kernel's types.
#pragma once

#include <bpf/libbpf.h>

namespace wbt {

inline constexpr const char* kernel_btf = "/sys/kernel/btf/vmlinux";

// Left to itself, libbpf searches the modules for a type that this kernel lacks. That needs CAP_SYS_ADMIN,
// and the programs read no module's types.
inline constexpr bpf_object_open_opts without_module_types{.sz = sizeof(bpf_object_open_opts),
                                                           .btf_custom_path = kernel_btf};

}  // namespace wbt
