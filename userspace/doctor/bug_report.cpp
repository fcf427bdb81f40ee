#include <bpf/libbpf.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <fstream>
#include <regex>
#include <set>

#include "analysis/base/text.h"
#include "userspace/doctor/checks.h"
#include "userspace/sys/files.h"

namespace wbt::doctor {
namespace {

// Each has a function of its name, also in a module and where addresses are hidden.
std::set<std::string, std::less<>> kernels_tracepoints() {
    constexpr std::string_view prefix = " __traceiter_";
    std::set<std::string, std::less<>> names;
    std::ifstream symbols("/proc/kallsyms");
    for (std::string line; std::getline(symbols, line);) {
        const std::size_t at = line.find(prefix);
        if (at != std::string::npos) names.emplace(split(line.substr(at + prefix.size()), '\t')[0]);
    }
    return names;
}

std::string hook_lines() {
    const auto present = kernels_tracepoints();
    std::string text;
    const auto add = [&](std::string_view name, const char* kind) {
        text += fmt::format("  {:<32}{:<10}{}\n", name, kind, present.contains(name) ? "present" : "absent");
    };
    for (const std::string& name : required_tracepoints()) add(name, "required");
    for (const OptionalHook& hook : optional_hooks()) {
        for (const std::string_view name : hook.tracepoints) add(name, "optional");
    }
    return text;
}

std::string kernel_lines(const Metadata& machine) {
    utsname system{};
    uname(&system);
    std::string text = fmt::format("  Linux {} {} {}\n", system.release, system.version, system.machine);
    for (const char* file :
         {"/sys/kernel/security/lockdown", "/sys/kernel/security/lsm", "/sys/fs/selinux/enforce",
          "/proc/sys/net/core/bpf_jit_enable", "/proc/sys/kernel/kptr_restrict"})
        text += fmt::format("  {}: {}\n", file, read_kernel_file(file).value_or("-"));
    const Confinement confinement = Confinement::ours();
    text += fmt::format("  user namespace: {}, seccomp filter: {}\n", confinement.in_user_namespace,
                        confinement.has_seccomp_filter);
    for (const FileSystem& each : machine.file_systems)
        text += fmt::format("  file system: {}\n", printable(each.type));
    return text;
}

}  // namespace

std::string bug_report(const Metadata& machine, const std::vector<Check>& checks,
                       const std::vector<Refusal>& refusals) {
    std::string text = fmt::format("wbtrace {}, libbpf {}\n\nKernel\n{}\nHooks\n{}", WBTRACE_VERSION,
                                   libbpf_version_string(), kernel_lines(machine), hook_lines());
    text += "\nChecks\n";
    // Only this one's words are sure to have no path.
    for (const Check& check : checks)
        text += fmt::format("  {} {}{}\n", check.name, name_of(check.status),
                            check.name == "hooks" ? ": " + check.finding : "");
    // They would give away where the kernel lies in memory.
    const std::regex address("ffff[0-9a-f]{12}");
    std::set<std::string> told;
    for (const Refusal& refusal : refusals) {
        const std::string program = refusal.program();
        if (!told.insert(program).second) continue;
        text += fmt::format("\nRefused{}: {}\n{}", program.empty() ? "" : " " + program,
                            std::generic_category().message(refusal.code),
                            std::regex_replace(refusal.log, address, "ADDRESS"));
    }
    return text;
}

}  // namespace wbt::doctor
