#include "analysis/trace/reader.h"

#include <fmt/core.h>
#include <unistd.h>

#include "analysis/base/text.h"
#include "analysis/trace/framing.h"

namespace wbt {
namespace {

// A report holds an interval for each second.
constexpr Micros longest_trace = 14 * 86400 * second;

}  // namespace

bool looks_like_trace(std::string_view first_bytes) {
    return first_bytes.starts_with(stored::magic);
}

Result<TraceReader> TraceReader::open(const std::string& path) {
    File file(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe"), std::fclose);
    if (!file) {
        const int code = errno;
        return fail_errno(code, "cannot open " + path,
                          code == EACCES ? "a trace is private to the user who recorded it" : "");
    }
    return open(std::move(file), path == "-" ? "standard input" : path);
}

Result<TraceReader> TraceReader::open(File file, const std::string& name) {
    const auto version = stored::read_preamble(file.get());
    if (std::ferror(file.get()) != 0) return fail_errno(errno, "cannot read " + name);
    if (!version) {
        return fail(name + " is not a wbtrace trace",
                    "make one with `wbtrace record -o FILE`; another tool's log goes after --with");
    }
    if (*version > stored::format_version) {
        return fail(fmt::format("{} has trace format {}, and this wbtrace reads formats up to {}", name,
                                *version, stored::format_version),
                    "use a newer wbtrace");
    }
    std::uint64_t skipped = 0;
    const auto first = stored::read_chunk(file.get(), skipped);
    const bool sound = first && first->kind == stored::ChunkKind::metadata;
    auto metadata = sound ? stored::decode_metadata(first->content) : std::nullopt;
    if (!metadata) {
        return fail(name + " is a trace, but its header is cut off or damaged",
                    "copy it again, as a binary file");
    }
    return TraceReader(std::move(file), std::move(*metadata));
}

TraceCondition TraceReader::read(const EventSink& sink) {
    Micros clock = 0;
    std::uint64_t damaged = 0;
    std::optional<Micros> lost_since;
    const EventSink checked = [&](const Event& event) {
        if (clock - metadata_.start > longest_trace) return;
        if (lost_since) sink(Loss{clock, std::max<Micros>(clock - *lost_since, 0), 1, "damaged_chunk"});
        lost_since.reset();
        sink(event);
    };
    const auto note_damage = [&] {
        ++damaged;
        lost_since = std::max(clock, metadata_.start);
    };

    bool ended = false;
    while (!ended && clock - metadata_.start <= longest_trace) {
        std::uint64_t skipped = 0;
        const auto chunk = stored::read_chunk(file_.get(), skipped);
        if (!chunk) break;
        if (skipped > 0) note_damage();
        ended = chunk->kind == stored::ChunkKind::end;
        if (chunk->kind != stored::ChunkKind::events) continue;
        if (!stored::decode_events(chunk->content, clock, checked)) note_damage();
    }

    TraceCondition condition{.complete = ended && damaged == 0};
    if (damaged > 0) {
        condition.warnings.push_back("the trace is damaged in " + counted(damaged, "place") +
                                     "; the events there are missing");
    }
    if (clock - metadata_.start > longest_trace) {
        condition.warnings.emplace_back(
            "the trace is longer than 14 days, which is the limit; the rest was not read");
    } else if (!ended) {
        condition.warnings.push_back(
            fmt::format("the trace is incomplete: it stops at {:.1f} s without an end mark (the recorder was "
                        "killed or is still running, or the file was cut)",
                        to_seconds(std::max<Micros>(clock - metadata_.start, 0))));
    }
    return condition;
}

}  // namespace wbt
