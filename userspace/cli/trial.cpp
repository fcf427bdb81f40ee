// One run of ab, at the place where it happens: its set-up, its load, and what a trace does not hold.
#include <sys/sysinfo.h>

#include <filesystem>
#include <memory>

#include "analysis/base/json.h"
#include "userspace/cli/recording.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"
#include "userspace/sys/signals.h"
#include "userspace/workload/survey.h"
#include "userspace/workload/team.h"

namespace wbt {
namespace {

struct TrialArguments {
    std::string path, result, trace, setup, preset;
    bool has_bystander = false;
    workload::Changes changes;
    Micros warm_up = 0;
    Lifetime lifetime;
};

using JobResults = std::vector<JobResult>;

Result<void> set_up(const TrialArguments& arguments) {
    if (arguments.setup.empty()) return {};
    Lifetime lifetime{.command = {"timeout", "0", "/bin/sh", "-c", arguments.setup},
                      .user = arguments.lifetime.user};
    WBT_TRY(child, child_options(lifetime));
    WBT_TRY(status, live_out(lifetime, child, [] { return false; }));
    if (status != 0) return fail("the set-up exited with status " + std::to_string(status));
    return {};
}

Result<std::vector<workload::Job>> jobs_for(const TrialArguments& arguments) {
    const auto preset = workload::preset_named(arguments.preset);
    if (!preset)
        return arguments.has_bystander ? std::vector{workload::bystander()} : std::vector<workload::Job>();
    std::error_code error;
    const std::uint64_t free = std::filesystem::space(arguments.path, error).available;
    if (error) return fail_errno(error.value(), "cannot use " + arguments.path);
    // More than the memory, so that the page cache fills, but never much of a disk that others use.
    const std::uint64_t room = std::min<std::uint64_t>(2 * get_phys_pages() * getpagesize(), free / 4);
    std::vector<workload::Job> jobs = workload::jobs_of(*preset, arguments.changes, room);
    if (arguments.has_bystander && jobs.back().name != workload::bystander().name)
        jobs.push_back(workload::bystander());
    std::uint64_t needed = 0;
    for (const workload::Job& job : jobs) needed += std::min(job.file_bytes, free);
    if (needed > free / 10 * 9)
        return fail_usage("the jobs' files would fill the file system", "use a smaller --file-size");
    return jobs;
}

// The trace is only stored. Analysing it meanwhile would take CPU time from the jobs.
Result<JobResults> run_preset(const TrialArguments& arguments, workload::Team& team) {
    WBT_TRY(recorder, Recorder::open({.command = "ab",
                                      .paths = {arguments.path},
                                      .output = arguments.trace,
                                      .trace_kernel = !arguments.trace.empty()}));
    const auto go_on_for = [&](Micros time) -> Result<void> {
        for (const Micros end = trace_now() + time; trace_now() < end && !recorder->broken();) {
            if (!sleep_until(std::min(trace_now() + second / 2, end))) return fail("interrupted");
            WBT_CHECK(team.check());
        }
        return {};
    };
    team.begin();
    WBT_CHECK(go_on_for(arguments.warm_up));
    WBT_CHECK(recorder->start([](const Metadata&) { return [](const Event&) {}; }));
    team.measure_from(recorder->metadata().start);
    WBT_CHECK(go_on_for(arguments.lifetime.duration.value_or(second)));
    team.end();
    WBT_CHECK(recorder->stop());
    return team.results();
}

Result<int> run_command(const TrialArguments& arguments, workload::Team& team) {
    RecordArguments recording{.lifetime = arguments.lifetime,
                              .on_start = [&] { team.measure_from(trace_now()), team.begin(); },
                              .on_end = [&] { team.end(); }};
    if (!arguments.trace.empty()) {
        recording.recorder.paths = {arguments.path};
        recording.recorder.output = arguments.trace;
        return record(std::move(recording));
    }
    WBT_TRY(child, child_options(arguments.lifetime));
    recording.on_start();
    auto status = live_out(arguments.lifetime, child, [] { return false; });
    recording.on_end();
    return status;
}

Json trial_json(const TrialArguments& arguments, const JobResults& jobs,
                const std::vector<std::string>& warnings) {
    const auto job_json = [](const JobResult& job) {
        Json latency;
        for (const auto& [name, figure] : latency_figures) latency[name] = or_null(job.latency.*figure);
        return Json{{"name", job.job},
                    {"direction", job.direction},
                    {"ops_per_s", or_null(job.per_s)},
                    {"bytes_per_s", or_null(job.bytes_per_s)},
                    {"variation", or_null(job.variation)},
                    {"latency_ms", latency}};
    };
    Json trial{{"jobs", list_of(jobs, job_json)}, {"warnings", warnings}};
    double written_per_s = 0;
    for (const JobResult& job : jobs) written_per_s += job.direction == "write" ? *job.bytes_per_s : 0;
    trial["written_bytes"] = written_per_s * to_seconds(arguments.lifetime.duration.value_or(0));
    trial["activity"]["files.extents"] = or_null(workload::extents_per_file(arguments.path));
    for (const auto& [option, is_there] : workload::kernel_parts())
        trial["facts"]["CONFIG_" + option] = is_there ? "y" : "n";
    return {{"schema", json_schema}, {"trial", trial}};
}

Result<int> run_trial(const TrialArguments& arguments) {
    catch_stop_signals();
    WBT_CHECK(set_up(arguments));
    WBT_TRY(jobs, jobs_for(arguments));
    WBT_TRY(team, workload::Team::prepare(jobs, arguments.path));
    if (!arguments.lifetime.command.empty()) {
        WBT_TRY(status, run_command(arguments, *team));
        if (status != 0) return status;
    }
    WBT_TRY(results, arguments.preset.empty() ? team->results() : run_preset(arguments, *team));
    WBT_CHECK(
        write_new_file(arguments.result, dump_json(trial_json(arguments, results, team->warnings())) + "\n"));
    return 0;
}

}  // namespace

void declare_trial(Command& command) {
    const auto arguments = std::make_shared<TrialArguments>();
    std::vector<std::string> presets;
    for (const workload::Preset& preset : workload::presets()) presets.push_back(preset.name);
    command.hide();
    command.text("--path", "DIR", arguments->path, "An empty directory to work in");
    command.text("--result", "FILE", arguments->result, "Where to write the figures");
    command.text("-o,--output", "FILE", arguments->trace, "Trace, into this file");
    command.text("--setup", "COMMAND", arguments->setup, "An unmeasured shell command to run first");
    command.choice("--preset", presets, arguments->preset, "The load, in place of a COMMAND");
    command.flag("--bystander", arguments->has_bystander, "Add a process that commits one page now and then");
    command.duration("--warm-up", arguments->warm_up, "Unmeasured load before a preset's");
    declare_lifetime(command, arguments->lifetime);
    command.custom(
        "--block-size", "SIZE",
        [arguments](const std::string& word) -> Result<void> {
            WBT_TRY(bytes, parse_size(word));
            if (bytes == 0 || bytes > 256 * mib) return fail_usage("it must be from 1 byte to 256MiB");
            arguments->changes.block_bytes = bytes;
            return {};
        },
        "Of each write, or small file (default: 64kB)");
    command.size("--file-size", arguments->changes.file_bytes, "What a writer fills before it starts over");
    command.integer("--jobs", arguments->changes.copies, 1, 256, "Copies of each writer (default: 1)");
    command.on_run([arguments] { return run_trial(*arguments); });
}

}  // namespace wbt
