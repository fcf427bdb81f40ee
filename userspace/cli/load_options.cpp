#include "userspace/cli/load_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "analysis/base/text.h"

namespace wbt {
namespace {

using namespace load;

// One option, bound to one field.
struct Value {
    std::string kind;
    Command::Parser parse;
    std::function<std::string()> show;
};

struct Option {
    std::string name;
    Value value;
    std::string help;
};

template <class T, class Parse, class Show>
Value bind_value(std::string kind, T& field, Parse parse, Show show) {
    const auto store = [&field, parse](const std::string& word) -> Result<void> {
        WBT_TRY(value, parse(word));
        field = static_cast<T>(value);
        return {};
    };
    return {std::move(kind), store, [&field, show] { return std::string(show(field)); }};
}

Value size(std::uint64_t& field) {
    return bind_value("SIZE", field, parse_size, spell_size);
}

Value duration(Micros& field) {
    return bind_value("TIME", field, parse_duration, spell_duration);
}

template <class T>
Value integer(T& field, std::int64_t least, std::int64_t most) {
    return bind_value(
        "N", field, [=](const std::string& word) { return Command::parse_integer(word, least, most); },
        [](T value) { return std::to_string(value); });
}

Value real(double& field, double most) {
    return bind_value(
        "X", field, [=](const std::string& word) { return Command::parse_real(word, 0, most); },
        [](double value) { return fmt::to_string(value); });
}

template <class T>
Value choice(T& field, std::span<const std::string_view> names) {
    const auto parse = [names](const std::string& word) -> Result<std::ptrdiff_t> {
        const auto found = std::ranges::find(names, to_lower(word));
        if (found != names.end()) return found - names.begin();
        return fail_usage(fmt::format("'{}' is not one of {}", word, fmt::join(names, ", ")));
    };
    return bind_value(fmt::to_string(fmt::join(names, "|")), field, parse,
                      [names](T value) { return names[static_cast<std::size_t>(value)]; });
}

Value on_off(bool& field) {
    static constexpr std::array<std::string_view, 2> names{"off", "on"};
    return choice(field, names);
}

std::vector<Option> client_options(LoadOptions& options) {
    ClientOptions& clients = options.clients;
    return {
        {"clients", integer(clients.count, 1, max_clients), "Clients that commit at the same time"},
        {"rate", real(clients.rate, 1e7), "Transactions a second, arriving at random; 0 is flat out"},
        {"latency-limit", duration(clients.latency_limit), "Count slower transactions as late or skipped"},
        {"seed", integer(options.seed, 0, INT64_MAX), "The same seed gives the same arrivals and pages"},
        {"pages", integer(clients.pages, 0, 65536), "8 kB pages that each transaction dirties"},
        {"access", choice(clients.access, access_names), "How those pages are chosen"},
        {"skew", real(clients.skew, 3), "Zipf exponent of random access; 0 is uniform"},
        {"data-size", size(options.data.size), "Size of all data pages"},
        {"file-size", size(options.data.file_size), "Size of one data file"},
        {"data-layout", choice(options.data.layout, data_layout_names),
         "Whether checkpoints overwrite pages, or write new files"},
        {"shared-buffers", size(options.data.shared_buffers),
         "Buffer pool, from which clients evict dirty pages; 0 holds all the data"},
        {"backend-flush-after", size(clients.backend_flush_after),
         "A client calls sync_file_range after evicting this much; 0 is never"},
        {"direct-io", choice(options.direct_io, direct_io_names), "Which files are opened with O_DIRECT"},
    };
}

std::vector<Option> wal_options(LoadOptions& options) {
    WalOptions& wal = options.wal;
    return {
        {"wal-sync-method", choice(wal.sync_method, wal_sync_method_names), "How the log is made durable"},
        {"wal-buffers", size(wal.buffers), "Log that can wait in memory"},
        {"wal-record-size", size(wal.record_size), "Log written by one transaction"},
        {"wal-block-size", size(wal.block_size), "The log is written in whole blocks of this size"},
        {"wal-segment-size", size(wal.segment_size), "Size of one log file"},
        {"wal-segments", choice(wal.supply, segment_supply_names), "Where the next log file comes from"},
        {"max-wal-size", size(wal.max_size), "Size of all log files; filling them starts a checkpoint"},
        {"synchronous-commit", on_off(wal.synchronous_commit), "Whether a commit waits for the log's flush"},
        {"full-page-writes", on_off(wal.full_page_writes), "Log a page's image once after each checkpoint"},
    };
}

std::vector<Option> checkpoint_options(LoadOptions& options) {
    CheckpointOptions& checkpoint = options.checkpoint;
    return {
        {"checkpoint-interval", duration(checkpoint.interval), "Time between checkpoints; 0 is none at all"},
        {"completion-target", real(checkpoint.completion_target, 1),
         "Share of the interval that the writes are spread over; 0 is flat out"},
        {"nap", duration(checkpoint.nap), "How long the checkpointer sleeps when it is ahead"},
        {"sort", on_off(checkpoint.sort), "Write pages in the order of the files"},
        {"pacing", choice(checkpoint.pacing, pacing_names), "How written pages are sent to the disk"},
        {"flush-after", size(checkpoint.flush_after), "For postgres pacing: checkpoint_flush_after"},
        {"bytes-per-sync", size(checkpoint.bytes_per_sync), "For rocksdb pacing: bytes_per_sync"},
        {"window", size(checkpoint.window), "For bounded pacing: the most in flight. Adaptive starts here"},
        {"target-latency", duration(checkpoint.target_latency),
         "For adaptive pacing: the commit latency to hold"},
        {"sync-flags", bind_value("FLAGS", checkpoint.forced_flags, parse_sync_flags, spell_sync_flags),
         "Force sync_file_range's flags: any of wait_before,write,wait_after, or none"},
        {"data-sync", choice(checkpoint.data_sync, data_sync_names),
         "The call that ends a checkpoint; auto is fsync for none and postgres pacing"},
    };
}

std::vector<Option> all_options(LoadOptions& options) {
    std::vector<Option> all;
    for (const auto group : {client_options, wal_options, checkpoint_options}) {
        std::ranges::move(group(options), std::back_inserter(all));
    }
    return all;
}

}  // namespace

void LoadArguments::declare(Command& command) {
    std::vector<std::string> presets;
    for (const Preset& preset : load_presets()) presets.emplace_back(preset.name);
    command.choice("--preset", presets, preset_, "Change the defaults below to resemble this load");
    LoadOptions defaults;
    for (const Option& option : all_options(defaults)) {
        const auto keep = [this, name = option.name](const std::string& word) -> Result<void> {
            given_[name] = word;
            return {};
        };
        command.custom("--" + option.name, option.value.kind, keep,
                       fmt::format("{} (default: {})", option.help, option.value.show()));
    }
}

Result<LoadOptions> LoadArguments::resolve() const {
    const std::vector<Preset> presets = load_presets();
    LoadOptions options = std::ranges::find(presets, preset_, &Preset::name)->options;
    for (const Option& option : all_options(options)) {
        const auto word = given_.find(option.name);
        if (word == given_.end()) continue;
        if (const auto parsed = option.value.parse(word->second); !parsed) {
            return fail_usage(fmt::format("--{}: {}", option.name, parsed.error().message),
                              parsed.error().remedy);
        }
    }
    WBT_CHECK(validate(options));
    return options;
}

std::vector<std::string> LoadArguments::unused(Pacing pacing) const {
    const CheckpointOptions chosen{.pacing = pacing};
    std::vector<std::string> notes;
    for (const auto& [name, used] : {std::pair{"flush-after", pacing == Pacing::postgres},
                                     {"bytes-per-sync", chosen.by_offset()},
                                     {"window", chosen.windowed()},
                                     {"target-latency", pacing == Pacing::adaptive}}) {
        if (used || !given_.contains(name)) continue;
        notes.push_back(fmt::format("note: --{} has no effect under --pacing {}", name,
                                    pacing_names[static_cast<std::size_t>(pacing)]));
    }
    return notes;
}

std::map<std::string, std::string> LoadArguments::describe(LoadOptions options) const {
    std::map<std::string, std::string> values{{"preset", preset_}};
    for (const Option& option : all_options(options)) values[option.name] = option.value.show();
    return values;
}

}  // namespace wbt
