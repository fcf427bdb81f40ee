#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>
#include <random>

#include "analysis/base/text.h"
#include "userspace/experiment/runner.h"
#include "userspace/sys/child_process.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"
#include "userspace/sys/signals.h"
#include "userspace/vm/host_tools.h"

namespace wbt::experiment {
namespace {

// A connection to a machine that is going down can hang for many minutes.
constexpr Micros time_to_answer = 30 * second;
constexpr Micros time_to_prepare_there = 1800 * second;
// What the other machine's login prints comes before it.
constexpr std::string_view mark = "\nwbtrace-remote ";

// A kernel that was built again has the same release, but another build id in its notes.
constexpr const char* probe_script =
    R"sh(printf '\nwbtrace-remote %s\n' "$(cat /proc/sys/kernel/random/boot_id)"
echo "$(uname -rv), notes $(cksum </sys/kernel/notes | cut -d' ' -f1), booted with $(cat /proc/cmdline)"
cat /proc/uptime
)sh";

struct Sighting {
    std::string boot_id, kernel;
    Micros uptime = 0;
};

// The user's commands are the only way to the machine, so whatever reaches it can be used: ssh, a serial
// console's wrapper, a container's exec.
class RemoteRunner : public Runner {
  public:
    explicit RemoteRunner(const Plan& plan) : plan_(plan) {}

    Result<RunEnd> run(const RunOrder& order) override {
        const std::string stem = order.results / order.slot.name();
        WBT_TRY(log, create_output_file(stem + log_ending));
        const Result<Sighting> machine = plan_.boots() ? reboot(order, log) : probe(order);
        if (!machine) return RunEnd{.trouble = machine.error().message};
        WBT_CHECK(write_new_file(stem + kernel_ending, machine->kernel));

        const Micros limit = plan_.timeout.value_or(time_to_prepare_there + plan_.warm_up + plan_.duration);
        WBT_TRY(ended, execute(script_for(order), limit, order));
        WBT_CHECK(write_all(log.get(), ended.errors, "the log"));
        if (!ended.status) return RunEnd{.trouble = "the other machine hung, or needed more than --timeout"};
        WBT_TRY(status, take_files(ended.output, stem));
        if (status) return RunEnd{*status};
        return RunEnd{
            .trouble = fmt::format(
                "the other machine went away before it had sent the results (--remote exited with status {})",
                *ended.status)};
    }

    std::string setup() const override {
        return plan_.boots() ? "Each run is on another machine, after a boot of its own."
                             : "The runs are on another machine.";
    }

    Result<Sighting> probe(const RunOrder& order) const {
        WBT_TRY(ended, execute(probe_script, time_to_answer, order));
        const std::size_t at = ended.output.find(mark);
        const auto lines =
            split(std::string_view(ended.output).substr(std::min(at, ended.output.size())), '\n');
        if (ended.status == 0 && lines.size() >= 3)
            return Sighting{std::string(lines[0]), std::string(lines[1]),
                            leading_number<std::uint32_t>(lines[2]) * second};
        const auto complaints = split(ended.errors, '\n');
        return fail(
            "the other machine does not answer" +
                (complaints.empty() ? "" : ": " + std::string(complaints.back())),
            fmt::format("check that this prints its kernel, and asks for no password: echo uname -r | {} sh",
                        plan_.remote.shell));
    }

  private:
    Result<Ended> execute(const std::string& script, Micros limit, const RunOrder& order) const {
        const Micros deadline = trace_now() + limit;
        return run_to_end(
            {.argv = {"/bin/sh", "-c", "exec " + plan_.remote.shell + " sh"}, .dies_with_us = true}, script,
            [&] {
                if (order.on_tick) order.on_tick();
                return trace_now() >= deadline || stop_signal() != 0;
            });
    }

    Result<Sighting> reboot(const RunOrder& order, const UniqueFd& log) const {
        // It may be down, if the last run crashed it. The boot command may know how to reset it.
        const std::string old_boot = probe(order).value_or(Sighting()).boot_id;
        const UniqueFd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
        WBT_TRY(command, ChildProcess::start({.argv = {"/bin/sh", "-c", plan_.sides[order.slot.side].boot},
                                              .stdin_fd = nothing.get(),
                                              .stdout_fd = log.get(),
                                              .stderr_fd = log.get()}));
        const Micros start = trace_now(), deadline = start + plan_.remote.boot_timeout;
        std::string trouble = "it never restarted";
        while (trace_now() < deadline && sleep_until(trace_now() + second)) {
            // A reboot cuts its own connection, which ssh reports as 255 and a shell as a signal.
            if (const int status = command.wait_for(0).value_or(0); status > 0 && status < 128)
                return fail(fmt::format("the boot command exited with status {}", status));
            const Result<Sighting> machine = probe(order);
            trouble = machine ? "it never restarted" : machine.error().message;
            if (!machine ||
                (old_boot.empty() ? machine->uptime > trace_now() - start : machine->boot_id == old_boot))
                continue;
            // The command may have more to do there, or hang on the connection that it cut.
            if (!command.wait_for(time_to_answer)) command.stop(SIGTERM, second);
            return machine;
        }
        command.stop(SIGTERM, second);
        return fail("the other machine was not back within --boot-timeout: " + trouble);
    }

    // The shell reads all of it before it starts, so no command can take the rest for its input.
    std::string script_for(const RunOrder& order) const {
        const std::string name = fmt::format("wbtrace-{:08x}", std::random_device()());
        // In memory, so that writing the trace loads no disk.
        const RunPlaces places{plan_.remote.program, plan_.path + "/" + name, "/dev/shm/" + name};
        std::string endings;
        for (const char* ending : {output_ending, trace_ending, trial_ending})
            endings += std::string(" ") + ending;
        return fmt::format(
            R"sh({{
trap '' HUP PIPE
data={data} results={results}
mkdir -m 700 "$results" && mkdir -m 700 "$data" && {{
    owner={user}; [ -z "${{owner:=$SUDO_UID}}" ] || chown "$owner" "$data"
    /bin/sh -c {run} >&2
    status=$?
    rm -rf "$data"
}}
for ending in{endings}; do
    file=$results/{slot}$ending
    [ ! -f "$file" ] || {{ printf '\nwbtrace-remote %s %s\n' $ending $(wc -c <"$file"); cat "$file"; }}
done
rm -rf "$results"
printf '\nwbtrace-remote status %s\n' ${{status:-1}}
}} </dev/null
)sh",
            fmt::arg("data", shell_quoted(places.data)), fmt::arg("results", shell_quoted(places.results)),
            fmt::arg("user", shell_quoted(plan_.user)), fmt::arg("endings", endings),
            fmt::arg("slot", order.slot.name()),
            fmt::arg("run", shell_quoted(sysctl_script(plan_, order.slot.side, "sysctl") +
                                         run_script(plan_, order.slot, order.seed, places))));
    }

    // Gives the run's status, which comes last.
    static Result<std::optional<int>> take_files(std::string_view output, const std::string& stem) {
        for (std::size_t at = 0; (at = output.find(mark)) != std::string_view::npos;) {
            output.remove_prefix(at + mark.size());
            const std::size_t end = output.find('\n');
            const auto words = split(output.substr(0, end), ' ');
            if (end == std::string_view::npos || words.size() != 2) break;
            output.remove_prefix(end + 1);
            if (words[0] == "status") return number_in<int>(words[1]);
            const auto size = number_in<std::size_t>(words[1]);
            if (!size || *size > output.size() || std::ranges::count(all_endings, words[0]) == 0) break;
            WBT_CHECK(write_new_file(stem + std::string(words[0]), output.substr(0, *size)));
            output.remove_prefix(*size);
        }
        return std::nullopt;
    }

    const Plan& plan_;
};

}  // namespace

Result<std::unique_ptr<Runner>> remote_runner(const Plan& plan) {
    auto runner = std::make_unique<RemoteRunner>(plan);
    if (!plan.boots()) WBT_CHECK(runner->probe({}));
    return runner;
}

}  // namespace wbt::experiment
