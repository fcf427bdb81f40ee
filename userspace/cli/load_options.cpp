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

Result<std::optional<Micros>> parse_first(const std::string& word) {
    if (to_lower(word) == "auto") return std::nullopt;
    WBT_TRY(time, parse_duration(word));
    return time;
}

std::string spell_first(std::optional<Micros> time) {
    return time ? spell_duration(*time) : "auto";
}

std::vector<Option> timing_options(LoadOptions& options) {
    Timing& timing = options.timing;
    return {
        {"duration", duration(timing.duration), "How long to measure"},
        {"warm-up", duration(timing.warm_up), "Run the load this long first, counting nothing"},
        {"finish", on_off(timing.finishes),
         "Go on after that time until --checkpoints and the writers are done"},
    };
}

std::vector<Option> client_options(LoadOptions& options) {
    ClientOptions& clients = options.clients;
    return {
        {"clients", integer(clients.count, 1, max_clients), "Clients that commit at the same time"},
        {"rate", real(clients.rate, 1e7), "Transactions a second, arriving at random; 0 is flat out"},
        {"think-time", duration(clients.think_time),
         "Without a rate, a client's pause after each transaction"},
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
        {"writer", bind_value("WORK", options.writers, parse_writers, spell_writers),
         "Other work on the disk, like fsync,size=40MB,at=2s; may be repeated"},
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
        {"first-checkpoint", bind_value("TIME", checkpoint.first_after, parse_first, spell_first),
         "When the first one starts; auto is after one interval"},
        {"checkpoints", integer(checkpoint.count, 0, 1'000'000), "How many to make; 0 is no limit"},
        {"checkpoint-files", bind_value("LIST", options.data.listed, parse_files, spell_files),
         "What each writes, whatever the clients do: [COUNTx]SIZE[/RUN],..."},
        {"left-dirty", size(options.data.left_dirty),
         "How much of that others have written, and left for its sync"},
        {"head-start", duration(checkpoint.head_start), "How far behind its schedule a checkpoint starts"},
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
        {"yield", on_off(checkpoint.yields), "For bounded and adaptive pacing: open commits go first"},
        {"sync-flags", bind_value("FLAGS", checkpoint.forced_flags, parse_sync_flags, spell_sync_flags),
         "Force sync_file_range's flags: any of wait_before,write,wait_after, or none"},
        {"data-sync", choice(checkpoint.data_sync, data_sync_names),
         "The call that ends a checkpoint; auto is fsync for none and postgres pacing"},
    };
}

std::vector<Option> all_options(LoadOptions& options) {
    std::vector<Option> all;
    for (const auto group : {timing_options, client_options, wal_options, checkpoint_options}) {
        std::ranges::move(group(options), std::back_inserter(all));
    }
    return all;
}

bool is_list(const std::string& name) {
    return name == "writer" || name == "checkpoint-files";
}

// A fit lists what its checkpoints write. These options ask for the clients to decide that.
constexpr std::string_view page_options = "pages access skew data-size file-size shared-buffers";

// Takes from a fit what would keep the given options from having an effect.
void make_room(LoadOptions& fit, const LoadWords& given, bool sets_pages) {
    const bool sets_data = sets_pages || given.contains("checkpoint-files");
    const bool adds_checkpoint =
        fit.checkpoint.interval == 0 && (sets_data || given.contains("checkpoint-interval"));
    if (adds_checkpoint)
        fit.checkpoint = {.pacing = fit.checkpoint.pacing, .first_after = 2 * second, .count = 1};
    if (sets_data || adds_checkpoint) {
        fit.data = {.layout = fit.data.layout};
        fit.clients.pages = ClientOptions().pages;
    }
    if (given.contains("duration")) fit.timing.finishes = false, fit.checkpoint.count = 0;
    if (given.contains("think-time")) fit.clients.rate = 0;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> words_of(LoadOptions options) {
    std::vector<std::pair<std::string, std::string>> words;
    for (const Option& option : all_options(options)) words.emplace_back(option.name, option.value.show());
    return words;
}

std::vector<std::pair<std::string, std::string>> unusual_words_of(const LoadOptions& options) {
    auto words = words_of(options);
    const auto usual = words_of({});
    std::erase_if(words, [&](const auto& word) { return std::ranges::count(usual, word) > 0; });
    return words;
}

bool is_load_option(const std::string& name) {
    LoadOptions options;
    return std::ranges::count(all_options(options), name, &Option::name) > 0;
}

void add_word(LoadWords& words, const std::string& name, const std::string& value) {
    std::string& known = words[name];
    if (!is_list(name) || known.empty() || to_lower(known) == "none" || to_lower(value) == "none") {
        known = value;
    } else {
        known += (name == "writer" ? ";" : ",") + value;
    }
}

Result<LoadOptions> with_words(LoadOptions options, const LoadWords& words) {
    for (const Option& option : all_options(options)) {
        const auto word = words.find(option.name);
        if (word == words.end()) continue;
        if (const auto parsed = option.value.parse(word->second); !parsed) {
            return fail_usage(fmt::format("--{}: {}", option.name, parsed.error().message),
                              parsed.error().remedy);
        }
    }
    return options;
}

void LoadArguments::declare(Command& command) {
    std::vector<std::string> presets;
    for (const Preset& preset : load_presets()) presets.emplace_back(preset.name);
    command.choice("--preset", presets, preset_, "Change the defaults below to resemble this load");
    LoadOptions defaults;
    for (const Option& option : all_options(defaults)) {
        const auto keep = [this, name = option.name](const std::string& word) -> Result<void> {
            if (name == "target-latency") Command::warn_of_bare_seconds("--" + name, word);
            add_word(given_, name, word);
            return {};
        };
        std::invoke(is_list(option.name) ? &Command::each : &Command::custom, command, "--" + option.name,
                    option.value.kind, keep,
                    fmt::format("{} (default: {})", option.help, option.value.show()));
    }
}

Result<LoadOptions> LoadArguments::resolve(const LoadOptions* fit) const {
    if (fit != nullptr && preset_ != "default")
        return fail_usage("--like and --preset both set the defaults", "give one");
    const std::vector<Preset> presets = load_presets();
    LoadOptions base = fit != nullptr ? *fit : std::ranges::find(presets, preset_, &Preset::name)->options;
    const bool sets_pages =
        std::ranges::any_of(given_, [](const auto& word) { return lists(page_options, word.first); });
    if (fit != nullptr) make_room(base, given_, sets_pages);
    WBT_TRY(options, with_words(base, given_));
    if (sets_pages && !options.data.listed.empty()) {
        return fail_usage(
            "--checkpoint-files takes the place of the options on the clients' pages and the data's size",
            "leave out one or the other");
    }
    WBT_CHECK(validate(options));
    return options;
}

std::vector<std::string> LoadArguments::changes(const LoadOptions& fit, const LoadOptions& options) const {
    const LoadWords fitted = describe(fit);
    std::vector<std::string> changed;
    for (const auto& [name, value] : words_of(options)) {
        const bool replaces_files = lists(page_options, name) && !fit.data.listed.empty();
        if (given_.contains(name) && !lists("seed warm-up", name) &&
            (replaces_files || fitted.at(name) != value))
            changed.push_back(fmt::format("--{} {}", name, value));
    }
    return changed;
}

std::vector<std::string> LoadArguments::unused(const LoadOptions& options) const {
    const CheckpointOptions& chosen = options.checkpoint;
    const Pacing pacing = chosen.pacing;
    std::vector<std::string> notes;
    if (given_.contains("think-time") && options.clients.rate > 0)
        notes.emplace_back("note: --think-time has no effect under a --rate");
    if (given_.contains("max-wal-size") && !options.data.listed.empty())
        notes.emplace_back(
            "note: listed files are written by the clock, whatever --max-wal-size is; for its effect, change "
            "--checkpoint-interval");
    for (const auto& [name, used] : {std::pair{"flush-after", pacing == Pacing::postgres},
                                     {"bytes-per-sync", chosen.by_offset()},
                                     {"window", chosen.windowed()},
                                     {"yield", chosen.windowed()},
                                     {"target-latency", pacing == Pacing::adaptive}}) {
        if (used || !given_.contains(name)) continue;
        notes.push_back(fmt::format("note: --{} has no effect under --pacing {}", name,
                                    pacing_names[static_cast<std::size_t>(pacing)]));
    }
    return notes;
}

LoadWords LoadArguments::describe(const LoadOptions& options) const {
    LoadWords values{{"preset", preset_}};
    for (const auto& [name, value] : words_of(options)) values[name] = value;
    return values;
}

}  // namespace wbt
