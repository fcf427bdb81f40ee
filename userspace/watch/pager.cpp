#include "userspace/watch/pager.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "analysis/base/text.h"
#include "userspace/sys/child_process.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"

namespace wbt::watch {
namespace {

// timeout(1) kills all that the shell started, and does so even if we are gone by then.
ChildOptions shell_for(Micros limit, const std::vector<std::string>& words) {
    ChildOptions options{
        .argv = {"timeout", "-s", "KILL", fmt::format("{:.6f}", to_seconds(limit)), "/bin/sh"},
        .user = sudo_caller()};
    options.argv.insert(options.argv.end(), words.begin(), words.end());
    return options;
}

}  // namespace

Result<void> check_command(const std::string& command) {
    constexpr Micros patience = 10 * second;
    const std::string remedy = "give it a line for /bin/sh, with the program's full path";
    const std::string_view line = trim(command);
    if (line.empty()) return fail_usage("--on-incident is empty", remedy);
    const auto parsed = run_to_end(shell_for(patience, {"-n", "-c", "--", command}));
    if (!parsed) return fail(parsed.error().message, "--on-incident needs /bin/sh and coreutils' timeout");
    if (parsed->status != 0)
        return fail_usage(fmt::format("--on-incident: {}", trim(parsed->errors)), remedy);

    const std::string program(line.substr(0, line.find_first_of(" \t\n;|&<>")));
    if (program.empty() || program.find_first_of("=$`'\"\\(){}~*?[#") != std::string::npos) return {};
    const std::string find = R"(case $0 in */*) test -f "$0" && test -x "$0";; *) command -v -- "$0";; esac)";
    WBT_TRY(found, run_to_end(shell_for(patience, {"-c", find, program})));
    if (found.status != 0) return fail_usage("--on-incident: cannot run " + program, remedy);
    return {};
}

Pager::Pager(PagerOptions options, Listener on_failure)
    : options_(std::move(options)),
      on_failure_(std::move(on_failure)),
      worker_(most_waiting, [this](const Page& page) {
          if (const Result<void> ran = run(page); !ran) on_failure_(ran.error().message);
      }) {}

Pager::~Pager() {
    closes_at_ = trace_now() + options_.timeout;
}

void Pager::submit(std::string facts) {
    if (!worker_.offer({std::move(facts)}))
        on_failure_(fmt::format("not run, since {} incidents are waiting for it", most_waiting));
}

Result<void> Pager::run(const Page& page) const {
    const Micros began = trace_now(), limit = std::min(options_.timeout, closes_at_ - began);
    if (limit <= 0) return fail("not run, since watch is ending");
    const UniqueFd input(memfd_create("incident", MFD_CLOEXEC));
    if (!input) return fail_errno(errno, "cannot create a file in memory");
    WBT_CHECK(write_all(input.get(), page.facts, "a file in memory"));
    lseek(input.get(), 0, SEEK_SET);
    // A service's capabilities would pass on to it. This changes only the calling thread.
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);

    ChildOptions options = shell_for(limit, {"-c", "--", options_.command});
    options.stdin_fd = input.get();
    options.stdout_fd = STDERR_FILENO;
    WBT_TRY(child, ChildProcess::start(options));
    std::optional<int> status;
    for (const Micros deadline = began + limit + second; !status && trace_now() < deadline;)
        status = child.wait_for(deadline - trace_now());
    if (status == 0) return {};
    if (!status || trace_now() >= began + limit) return fail("killed after " + format_ms(to_ms(limit)));
    return fail(fmt::format("it exited with status {}", *status));
}

}  // namespace wbt::watch
