#include "userspace/experiment/runner.h"

#include <fmt/core.h>

#include "analysis/base/text.h"
#include "userspace/vm/host_tools.h"

namespace wbt::experiment {
namespace {

std::string driver_script(const Plan& plan, Slot slot, std::uint32_t seed, const RunPlaces& places) {
    // Both sides of a round get one seed, and so the same work.
    std::vector<std::string> words{places.program, "run",
                                   "--warm-up",    fmt::format("{}us", plan.warm_up),
                                   "--seed",       std::to_string(seed + slot.round)};
    if (!plan.fit_sets_duration)
        words.insert(words.end(), {"--duration", fmt::format("{}us", plan.duration)});
    if (!plan.fit.empty()) words.insert(words.end(), {"--like", "/proc/self/fd/0"});
    words.insert(words.end(), plan.driver_options.begin(), plan.driver_options.end());
    for (const std::string_view word : split(plan.sides[slot.side].options, ' ')) words.emplace_back(word);
    words.insert(words.end(),
                 {"--path", places.data, "-o", places.results + "/" + slot.name() + trace_ending});
    if (!plan.traced) words.emplace_back("--no-trace");
    return "exec " + vm::shell_line(words) + (plan.fit.empty() ? "\n" : " <<'FIT'\n" + plan.fit + "FIT\n");
}

std::string command_script(const Plan& plan, Slot slot, const RunPlaces& places) {
    const std::string stem = places.results + "/" + slot.name();
    std::vector<std::string> words;
    if (plan.traced) {
        words = {places.program, "record", "--path", places.data, "-o", stem + trace_ending};
        if (!plan.user.empty()) words.insert(words.end(), {"--user", plan.user});
        words.emplace_back("--");
    }
    // "timeout 0" sets no limit, but passes a signal on to everything that the command started.
    // Descriptor 3 keeps the command's output apart from the recorder's.
    words.insert(words.end(),
                 {"timeout", "0", "/bin/sh", "-c", "exec >&3 3>&-; " + plan.sides[slot.side].command});
    return fmt::format("export WBTRACE_DIR={}\nexec {} 3>{}\n", shell_quoted(places.data),
                       vm::shell_line(words), shell_quoted(stem + output_ending));
}

}  // namespace

std::string run_script(const Plan& plan, Slot slot, std::uint32_t seed, const RunPlaces& places) {
    return plan.runs_commands() ? command_script(plan, slot, places)
                                : driver_script(plan, slot, seed, places);
}

std::string guest_setup_script(const GuestPlan& guest, const std::string& data) {
    // The sysctls come first, since the flusher reads its period when the file system is mounted.
    std::string script = "set -e\n";
    for (const std::string& setting : guest.sysctls) {
        script += vm::shell_line({"/run/busybox", "sysctl", "-q", "-w", setting}) + "\n";
    }
    const std::string options = guest.mount_options.empty() ? "defaults" : guest.mount_options;
    return script + vm::shell_line({"/run/busybox", "mkdir", data}) + "\n" +
           vm::shell_line({"mount", "-t", guest.file_system, "-o", options, "/dev/vda", data}) + "\n";
}

}  // namespace wbt::experiment
