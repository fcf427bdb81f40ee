#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "analysis/base/text.h"
#include "userspace/cli/command.h"
#include "userspace/cli/console.h"
#include "userspace/cli/result_file.h"
#include "userspace/cli/tracing.h"
#include "userspace/syncbench/conclusions.h"
#include "userspace/syncbench/results.h"
#include "userspace/sys/machine.h"
#include "userspace/sys/signals.h"

namespace wbt {
namespace {

using namespace syncbench;

struct Arguments {
    std::vector<std::string> paths;
    std::string filename, output;
    std::optional<Micros> duration;
    std::vector<std::string> groups;
    bool all = false;
    std::uint32_t repeats = 5;
    std::uint64_t block_bytes = 8 * kib;
    std::optional<std::uint32_t> committers, sync_every, files;
    bool under_checkpoint = false;
    bool no_trace = false;
    std::string format = "text";

    bool pg_layout() const { return format == "pg_test_fsync"; }
};

Result<std::vector<std::string>> directories_of(const Arguments& arguments) {
    namespace fs = std::filesystem;
    std::vector<std::string> paths = arguments.paths;
    if (arguments.filename.empty()) return paths;
    const fs::path file = arguments.filename;
    std::error_code ignored;
    if (fs::is_directory(file, ignored)) {
        paths.push_back(file);
    } else if (fs::exists(fs::symlink_status(file, ignored))) {
        // pg_test_fsync would overwrite it, and its directory may be on another disk: /dev/sdb, say.
        return fail(arguments.filename + " already exists, and wbtrace overwrites nothing",
                    "--path with a directory on the file system to test");
    } else {
        paths.push_back(file.has_parent_path() ? file.parent_path() : ".");
    }
    return paths;
}

PlanOptions plan_options_of(const Arguments& arguments) {
    PlanOptions options{.groups = {},
                        .only_pg_test_fsync = arguments.pg_layout(),
                        .block_bytes = arguments.block_bytes,
                        .committers = arguments.committers};
    if (arguments.all) options.groups = arguments.pg_layout() ? pg_test_fsync_groups() : all_groups();
    for (const std::string& list : arguments.groups) {
        for (const std::string_view name : split(list, ',')) options.groups.push_back(to_lower(trim(name)));
    }
    if (arguments.sync_every || arguments.files) options.groups.emplace_back("random");
    if (options.groups.empty()) {
        options.groups = arguments.pg_layout() ? pg_test_fsync_groups() : PlanOptions{}.groups;
    }
    options.sync_every = arguments.sync_every.value_or(options.sync_every);
    options.files = arguments.files.value_or(options.files);
    return options;
}

Result<Results> run_with_progress(const Arguments& arguments, const Plan& plan, const Metadata& metadata) {
    const Micros duration = arguments.duration.value_or((arguments.pg_layout() ? 5 : 4) * second);
    const std::size_t tests = plan.tests.size() * metadata.file_systems.size();
    print_note(fmt::format("{} of {}: about {}", counted(tests, "test"), format_ms(to_ms(duration)),
                           format_ms(static_cast<double>(tests) * to_ms(duration))));
    ProgressBar bar;
    const auto show_progress = [&](double fraction, std::uint32_t repeat, const Test& test) {
        // In a log, one line for each round is enough.
        bar.show(fraction, fmt::format("round {} of {}{}", repeat, arguments.repeats,
                                       isatty(STDERR_FILENO) != 0 ? ": " + test.id() : ""));
    };
    const auto note_untraced = [](const Error& why) {
        print_note("running without a trace, so flushes are not counted: " + why.message);
        if (!why.remedy.empty()) print_note("  try: " + why.remedy);
    };
    return run_session(plan, metadata,
                       {.duration_per_test = duration,
                        .repeats = arguments.repeats,
                        .trace = !arguments.no_trace,
                        .under_checkpoint = arguments.under_checkpoint,
                        .on_progress = show_progress,
                        .on_untraced = note_untraced});
}

// That layout has no place for these, and they are what pg_test_fsync fails to say.
void note_conclusions(const Results& results) {
    const std::vector<Row>& rows = results.rows[0];
    const Conclusions conclusions = conclude(results, 0);
    std::vector<std::string> said;
    for (const Row& row : rows) {
        const Verdict& verdict = row.verdict;
        if (!row.measured() || !promises_durability(row.test.method) || verdict.reason.empty()) continue;
        if (std::ranges::find(said, verdict.reason) != said.end()) continue;
        said.push_back(verdict.reason);
        print_note(fmt::format("durability {}: {}", name_of(verdict.durability), verdict.reason));
    }
    for (const std::string& warning : conclusions.warnings) print_note("warning: " + warning);
    if (conclusions.recommendation) print_note(conclusions.recommendation->text);
}

Result<int> run_syncbench(const Arguments& arguments) {
    if (arguments.duration == 0) return fail_usage("--duration must be above 0");
    WBT_TRY(plan, make_plan(plan_options_of(arguments)));
    WBT_TRY(paths, directories_of(arguments));
    if (arguments.pg_layout() && paths.size() > 1) {
        return fail_usage("pg_test_fsync's layout has room for one path", "--format text");
    }
    WBT_TRY(storage, describe_storage(paths));
    const Metadata metadata = describe_machine(storage);
    WBT_TRY(file, ResultFile::open(arguments.output));
    print_subject(metadata);
    for (const FileSystem& system : metadata.file_systems) print_leftovers(system.path);

    catch_stop_signals();
    WBT_TRY(results, run_with_progress(arguments, plan, metadata));
    WBT_CHECK(file.finish(arguments.format == "json" ? render_json(results)
                          : arguments.pg_layout()    ? render_pg_test_fsync(results)
                                                  : render_text(results, terminal_width(file.descriptor())),
                          arguments.format));
    if (arguments.pg_layout()) note_conclusions(results);
    if (!results.complete) return fail("interrupted: the figures cover only what had run");
    return 0;
}

}  // namespace

void declare_syncbench(Command& command) {
    const auto arguments = std::make_shared<Arguments>();
    command.repeated("--path", "DIR", arguments->paths,
                     "Test in this directory (default: the current one); repeat it to compare");
    command.text("-f,--filename", "FILE", arguments->filename,
                 "As in pg_test_fsync: test in the directory that would hold FILE");
    command.duration("-s,--duration,--secs-per-test", arguments->duration,
                     "Time for each test (default: 4s; 5s with --format pg_test_fsync)");
    command.repeated("--group", "NAME", arguments->groups, "Run these groups of tests (default: methods)");
    command.flag("--all", arguments->all, "Run every group");
    command.integer("--repeats", arguments->repeats, 2, 100,
                    "Split each test's time into so many rounds (default: 5)");
    command.size("--block-size", arguments->block_bytes, "Size of a write (default: 8kB)");
    command.integer("--committers", arguments->committers, 1, 256,
                    "Run each test in so many threads at once");
    command.integer("--sync-every", arguments->sync_every, 1, 100'000,
                    "Run the group random with so many writes between syncs (default: 100)");
    command.integer("--files", arguments->files, 1, 512,
                    "Run the group random across so many files (default: 16)");
    command.flag("--under-checkpoint", arguments->under_checkpoint,
                 "Keep the load driver's checkpointer running during the tests");
    command.flag("--no-trace", arguments->no_trace, "Do not trace, even as root");
    command.choice("--format", {"text", "json", "pg_test_fsync"}, arguments->format,
                   "Layout of the result (default: text)");
    declare_result_file(command, arguments->output);
    command.footer(R"(Groups:
  methods      open_datasync, fdatasync, fsync and open_sync, with one write and with two
  split        16kB in 1 to 16 synchronous writes
  descriptors  fsync before close, and through another descriptor after it
  unsynced     writes with no sync
  random       a sync every N random writes across M files
  sweep        1 to 64 blocks in one write: a synchronous open against write-then-sync
  allocation   prefilled, fallocated and appended files
  interfaces   RWF_DSYNC, linked io_uring write and fsync, sync_file_range
  committers   4 and 16 committers at once

Examples:
  sudo wbtrace syncbench --path /var/lib/postgresql
  wbtrace syncbench --path /mnt/ext4 --path /mnt/xfs --group methods,sweep
  wbtrace syncbench -s 5 --format pg_test_fsync)");
    command.on_run([arguments] { return run_syncbench(*arguments); });
}

}  // namespace wbt
