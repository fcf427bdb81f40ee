// Why the kernel would not take the BPF programs, and what to do about it.
#pragma once

#include <string>

#include "analysis/base/result.h"

namespace wbt {

struct Refusal {
    int code = 0;     // an errno
    std::string log;  // the end of libbpf's and the verifier's messages

    // The program at which loading stopped; empty when it did not come that far.
    std::string program() const;
    // False when a policy said no before the verifier was asked.
    bool is_verifiers() const;
    bool is_lockdown() const;
};

// What may forbid this process to use BPF.
struct Confinement {
    bool in_user_namespace = false;
    bool has_seccomp_filter = false;
    bool selinux_enforces = false;
    std::string label;  // SELinux's context or AppArmor's profile

    static Confinement ours();
};

// Keeps libbpf's messages from now on. WBTRACE_DEBUG also shows them.
void start_libbpf_log();

Refusal refusal_with(int code);

Error explain(const std::string& what, const Refusal& refusal, const Confinement& confinement);

}  // namespace wbt
