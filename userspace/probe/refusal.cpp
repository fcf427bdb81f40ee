#include "userspace/probe/refusal.h"

#include <bpf/libbpf.h>
#include <fmt/core.h>

#include <cstdlib>
#include <memory>
#include <sstream>

#include "analysis/base/scanner.h"
#include "analysis/base/units.h"
#include "userspace/sys/files.h"

namespace wbt {
namespace {

constexpr std::size_t longest_log = 16 * kib;

// libbpf calls a plain function, on the thread that is loading.
thread_local std::string libbpf_log;

int keep_message(libbpf_print_level level, const char* format, va_list arguments) {
    char* text = nullptr;
    if (level == LIBBPF_DEBUG || vasprintf(&text, format, arguments) < 0) return 0;
    const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
    if (const char* debug = std::getenv("WBTRACE_DEBUG"); debug != nullptr && *debug != '\0')
        std::fputs(text, stderr);
    const std::string_view message = text;
    libbpf_log += message.substr(message.size() - std::min(message.size(), longest_log));
    libbpf_log.erase(0, libbpf_log.size() - std::min(libbpf_log.size(), longest_log));
    return 0;
}

std::string remedy_for_policy(int code, const Confinement& confinement) {
    if (code == EPERM && confinement.in_user_namespace)
        return "run it on the host: root in a user namespace, as in a rootless container, may not trace";
    if (confinement.selinux_enforces && (code == EACCES || !confinement.has_seccomp_filter)) {
        return fmt::format(
            "SELinux is enforcing, and may deny BPF to {}. See 'ausearch -m avc -ts recent'. Run it from an "
            "unconfined root shell, or allow that domain the class bpf and the capabilities bpf and perfmon",
            confinement.label);
    }
    if (confinement.has_seccomp_filter) {
        return "a seccomp filter may forbid the bpf call: allow it in the unit's SystemCallFilter, or in the "
               "container's profile";
    }
    return "a security module such as AppArmor may forbid it: see the kernel's log";
}

}  // namespace

std::string Refusal::program() const {
    constexpr std::string_view before = "prog '";
    const std::size_t end = log.rfind("': failed to load");
    const std::size_t start = end == std::string::npos ? end : log.rfind(before, end);
    return start == std::string::npos ? "" : log.substr(start + before.size(), end - start - before.size());
}

bool Refusal::is_verifiers() const {
    if (code == ENOMEM) return false;
    return contains(log, "-- END PROG LOAD LOG --") ||
           (code != EPERM && code != EACCES && !program().empty());
}

// The kernel then hides the helpers that read its memory, which every supported one has.
bool Refusal::is_lockdown() const {
    return contains(log, "unknown func bpf_probe_read") || contains(log, "cannot use helper bpf_probe_read");
}

Confinement Confinement::ours() {
    std::istringstream first_range(read_kernel_file("/proc/self/uid_map").value_or("0 0 4294967295"));
    std::uint64_t inside = 0, outside = 0, count = 0;
    first_range >> inside >> outside >> count;
    const std::string label = read_kernel_file("/proc/self/attr/current").value_or("");
    return {.in_user_namespace = count != UINT32_MAX,
            .has_seccomp_filter = contains(read_kernel_file("/proc/self/status").value_or(""), "Seccomp:\t2"),
            .selinux_enforces = read_kernel_file("/sys/fs/selinux/enforce") == "1",
            .label = label.substr(0, label.find('\0'))};
}

void start_libbpf_log() {
    libbpf_log.clear();
    libbpf_set_print(keep_message);
}

Refusal refusal_with(int code) {
    return {code, std::exchange(libbpf_log, {})};
}

Error explain(const std::string& what, const Refusal& refusal, const Confinement& confinement) {
    if (refusal.is_lockdown()) {
        return {"the kernel is locked down for confidentiality, so BPF programs may not read its memory",
                "boot with lockdown=integrity, which allows tracing. If /sys/kernel/security/lockdown does "
                "not say [confidentiality], an SELinux policy denies the class lockdown"};
    }
    if (refusal.is_verifiers()) {
        return {fmt::format("the kernel's verifier refused the BPF program {}", refusal.program()),
                "'wbtrace doctor' writes a file for a bug report. Kernels before Linux 5.15 are not "
                "supported, unless their BPF is backported"};
    }
    const bool is_denied = refusal.code == EPERM || refusal.code == EACCES;
    return fail_errno(refusal.code, what,
                      is_denied                ? remedy_for_policy(refusal.code, confinement)
                      : refusal.code == ENOMEM ? "give it more memory, or raise its cgroup's limit"
                                               : "'wbtrace doctor' writes a file for a bug report")
        .value();
}

}  // namespace wbt
