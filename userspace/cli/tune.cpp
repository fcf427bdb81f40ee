#include <memory>

#include "userspace/cli/command.h"
#include "userspace/cli/console.h"
#include "userspace/cli/like.h"
#include "userspace/cli/result_file.h"
#include "userspace/cli/tracing.h"
#include "userspace/sys/machine.h"
#include "userspace/sys/signals.h"
#include "userspace/tune/summary.h"

namespace wbt {
namespace {

using namespace tune;

struct TuneArguments {
    TuneOptions options;
    std::string format = "text";
    std::string like, output;
    // These have other defaults for a twin.
    std::optional<Micros> budget;
    std::optional<int> clients;
    std::optional<double> rate;
};

Result<void> check(const TuneOptions& options) {
    if (options.budget < second) return fail_usage("--duration must be at least 1s", "--duration 60s");
    if (options.target_latency == 0) return fail_usage("--target-latency must be above 0");
    if (options.checkpoint_size && (*options.checkpoint_size < mib || *options.checkpoint_size > 256 * gib)) {
        return fail_usage("--checkpoint-size must be from 1MB to 256GB");
    }
    return {};
}

void resize_checkpoint(load::DataOptions& data, std::uint64_t bytes) {
    const double scale = static_cast<double>(bytes) / static_cast<double>(data.listed_bytes());
    const auto scaled = [&](std::uint64_t size) {
        return static_cast<std::uint64_t>(static_cast<double>(size) * scale);
    };
    for (load::FileShape& file : data.listed)
        file.bytes = std::clamp(scaled(file.bytes), load::data_page_size, load::largest_listed_file);
    data.left_dirty = std::min(scaled(data.left_dirty), data.listed_bytes());
}

Result<TuneOptions> options_of(const TuneArguments& arguments) {
    TuneOptions options = arguments.options;
    options.budget = arguments.budget.value_or(options.budget);
    WBT_CHECK(check(options));
    WBT_TRY(twin, read_like(arguments.like));
    options.clients = arguments.clients.value_or(twin ? twin->load.clients.count : options.clients);
    options.rate = arguments.rate.value_or(twin ? twin->load.clients.rate : options.rate);
    if (!twin) return options;
    load::LoadOptions& load = twin->load;
    if (load.checkpoint.interval == 0 || load.data.listed.empty()) {
        return fail("the fit has no checkpoint, so there is no pacing to tune",
                    "wbtrace report says what to do about the stall's culprit");
    }
    // Another load is not expected to stall as the original did.
    if (options.clients != load.clients.count || options.rate != load.clients.rate || options.checkpoint_size)
        twin->traced.figures = {};
    load.clients.count = options.clients;
    load.clients.rate = options.rate;
    load.seed = options.seed;
    if (options.checkpoint_size) resize_checkpoint(load.data, *options.checkpoint_size);
    print_note(fmt::format("a round has {} such runs, some of them longer", candidates_for(*twin).size()));
    options.like = twin;
    options.has_budget = arguments.budget.has_value();
    return options;
}

Result<int> run_tune(const TuneArguments& arguments) {
    WBT_TRY(options, options_of(arguments));
    catch_stop_signals();
    WBT_TRY(storage, describe_storage({options.path}));
    const Metadata machine = describe_machine(storage);
    WBT_TRY(file, ResultFile::open(arguments.output));
    print_subject(machine);
    print_leftovers(options.path);
    ProgressBar bar;
    WBT_TRY(result, run_trials(options, std::bind_front(&ProgressBar::show, &bar)));
    bar.clear();
    const Summary summary = summarize(machine, options, result);
    WBT_CHECK(file.finish(arguments.format == "json"
                              ? summary_json(summary)
                              : summary_text(summary, terminal_width(file.descriptor())),
                          arguments.format));
    return 0;
}

}  // namespace

void declare_tune(Command& command) {
    const auto arguments = std::make_shared<TuneArguments>();
    TuneOptions& options = arguments->options;
    command.text("--path", "DIR", options.path, "Work in a new directory under this one (default: .)");
    declare_like(command, arguments->like);
    command.duration("--duration", arguments->budget,
                     "The time budget, filling included (default: 60s; with --like, three rounds)");
    command.latency("--target-latency", options.target_latency,
                    "The commit latency to aim for (default: 20ms)");
    command.size("--checkpoint-size", options.checkpoint_size,
                 "Written in each trial (default: what fits three rounds into the time)");
    command.integer("--clients", arguments->clients, 1, load::max_clients,
                    "Clients that commit (default: 16)");
    command.real("--rate", arguments->rate, 1, 1e7, "Their commits a second (default: 400)");
    command.integer("--seed", options.seed, 0, INT64_MAX,
                    "Decides the pages and the order of trials (default: 1)");
    command.choice("--format", {"text", "json"}, arguments->format, "Of the result (default: text)");
    declare_result_file(command, arguments->output);
    command.footer(
        "It saturates the disk, and stalls whatever else uses it. It needs no root and changes no setting.\n"
        "Examples:\n"
        "  wbtrace tune --path /scratch --like stall.wbt\n"
        "  wbtrace tune --path /data --duration 3min --target-latency 10ms");
    command.on_run([arguments] { return run_tune(*arguments); });
}

}  // namespace wbt
