// Sorts the traffic into jobs, and fits a writer to each that is not the checkpointer.
#include <bit>

#include "userspace/twin/work.h"

namespace wbt::twin {
namespace {

using namespace load;

WriterMethod method_of(const Burst& burst, const LogFiles& log) {
    const Origin& origin = *burst.origin;
    if (burst.is_read) return WriterMethod::read;
    if (log.holds(origin.path)) return WriterMethod::log;
    if (origin.cause == Cause::other_io || origin.cause == Cause::unexplained) return WriterMethod::direct;
    if (origin.cause != Cause::app_flush || origin.detail == Detail::dontcache) return WriterMethod::dirty;
    if (origin.detail == Detail::sync_file_range) return WriterMethod::range;
    return origin.detail == Detail::fdatasync ? WriterMethod::fdatasync : WriterMethod::fsync;
}

// In time order.
std::vector<Work> works_of(const Fitting& fitting, const Servers& servers) {
    std::vector<Work> works;
    for (const Burst& burst : fitting.survey.bursts) {
        const Origin& origin = *burst.origin;
        Work work{burst, servers.role_of(Doer::of(origin))};
        work.method = method_of(burst, fitting.survey.log);
        if (origin.process && work.method != WriterMethod::log)
            work.job = job_hash(*origin.process, origin.task) + std::hash<std::string_view>()(work.role.work);
        // A client that fills a new log file holds the log's lock.
        const bool fills_log = servers.is_spare_log(origin.path) && work.role.job != Job::checkpoints;
        if (work.method != WriterMethod::dirty) {
            work.blocking = work.role.job == Job::blocking    ? Blocking::throughout
                            : work.role.is_chore || fills_log ? Blocking::in_steps
                                                              : Blocking::never;
        }
        works.push_back(work);
    }
    std::ranges::stable_sort(works, {}, [](const Work& work) { return work.span.from; });
    return works;
}

// Bursts of one job and method, and of about one size, with no long pause between them.
struct Stint : Work {
    std::uint64_t steps = 0;
    Micros last_step = 0, busy = 0;
};

std::vector<Stint> stints_of(const Fitting& fitting, const std::vector<Work>& works) {
    constexpr Micros longest_rest = 3 * second / 2;
    std::vector<Stint> stints;
    std::map<std::tuple<std::uint64_t, WriterMethod, Blocking, int>, std::size_t> latest;
    for (const Work& work : works) {
        if (work.is_checkpoint || work.span.to < fitting.window.from || work.span.from > fitting.window.to)
            continue;
        // The kernel decides the size of what it writes back.
        const int size =
            work.method == WriterMethod::dirty
                ? 0
                : static_cast<int>(std::bit_width(static_cast<std::uint64_t>(work.bytes) / (256 * kib)) + 1) /
                      2;
        const auto [place, is_new] =
            latest.try_emplace({work.job, work.method, work.blocking, size}, stints.size());
        if (is_new || work.span.from - stints[place->second].span.to > longest_rest) {
            place->second = stints.size();
            stints.push_back({work, 1, work.span.from, work.span.length()});
            continue;
        }
        Stint& stint = stints[place->second];
        stint.busy += std::max<Micros>(work.span.to - std::max(work.span.from, stint.span.to), 0);
        stint.span.to = std::max(stint.span.to, work.span.to);
        stint.bytes += work.bytes, stint.requests += work.requests, stint.byte_micros += work.byte_micros;
        ++stint.steps;
        stint.last_step = work.span.from;
    }
    return stints;
}

// The trace shows when the kernel wrote the data, and the twin must dirty enough of it, soon enough.
void fit_dirtying(const Fitting& fitting, const Stint& stint, WriterOptions& writer) {
    const Report& report = fitting.report;
    const double speed = fitting.twin.traced.disk_bytes_per_s;
    const auto draining = static_cast<Micros>(speed > 0 ? stint.bytes / speed * second : 0);
    writer.over = std::max<Micros>(stint.span.length() - draining, 0);
    writer.steps = std::max<Micros>(writer.over / CommitSlot::length, 1);
    if (stint.origin->detail == Detail::periodic) {
        const Micros expiry =
            std::clamp<Micros>(report.metadata.dirty.expire_centisecs.value_or(3000), 0, 60000) * 10 *
            millisecond;
        writer.at -= expiry;
        return;
    }
    const auto& readings = fitting.survey.dirty;
    const auto after = std::ranges::lower_bound(readings, stint.span.to, {}, &DirtyMemory::time);
    if (after != readings.end() && after->dirty > after->background_threshold / 2)
        writer.size = round_bytes(stint.bytes + static_cast<double>(after->dirty));
}

WriterOptions writer_of(const Fitting& fitting, const Servers& servers, const Stint& stint,
                        const Work* checkpointer) {
    WriterOptions writer{.method = stint.method,
                         .size = round_bytes(stint.bytes),
                         .at = stint.span.from - fitting.window.from,
                         .steps = stint.steps,
                         .blocking = stint.blocking};
    const auto steps = static_cast<Micros>(stint.steps);
    if (steps > 1) writer.over = (stint.last_step - stint.span.from) * steps / (steps - 1);
    if (writer.is_direct()) {
        // One call as large as all that it had in flight.
        const double in_flight = stint.byte_micros / static_cast<double>(std::max<Micros>(stint.busy, 1));
        writer.run = std::min(round_bytes(std::max(in_flight, stint.bytes / std::max(stint.requests, 1.0))),
                              largest_direct_call);
    } else if (stint.method != WriterMethod::log) {
        writer.run = run_of(stint.bytes, stint.requests);
    }
    if (stint.method == WriterMethod::dirty) fit_dirtying(fitting, stint, writer);
    // A server's other files are paced as its checkpoints are.
    const bool is_synced = stint.method == WriterMethod::fsync || stint.method == WriterMethod::fdatasync;
    const bool is_alike = checkpointer != nullptr &&
                          (stint.job == checkpointer->job ||
                           (stint.role.job == Job::backlog && checkpointer->role.job == Job::backlog));
    if (is_synced && is_alike && stint.blocking == Blocking::never &&
        fitting.twin.load.checkpoint.pacing == Pacing::none && !servers.is_log(stint.origin->path))
        writer.method = WriterMethod::paced;
    return writer;
}

}  // namespace

void fit_jobs(Fitting& fitting) {
    constexpr std::size_t most_writers = 24;
    constexpr double least_share = 0.005;
    const Servers servers(fitting.report.metadata);
    std::vector<Work> works = works_of(fitting, servers);
    const Work* checkpointer = fit_checkpoints(fitting, works);
    LoadOptions& load = fitting.twin.load;

    std::vector<Stint> stints = stints_of(fitting, works);
    std::ranges::stable_sort(stints, std::greater{}, &Stint::bytes);
    double all = static_cast<double>(load.data.listed_bytes() * load.checkpoint.count),
           left_out = fitting.survey.unkept_bytes;
    for (const Stint& stint : stints) all += stint.bytes;
    for (const Stint& stint : stints) {
        if (load.writers.size() < most_writers &&
            stint.bytes >= std::max<double>(least_share * all, 256 * kib)) {
            load.writers.push_back(writer_of(fitting, servers, stint, checkpointer));
        } else {
            left_out += stint.bytes;
        }
    }
    if (left_out > all / 10) fitting.twin.gaps.insert(Gap::small_work);

    // The twin starts early enough for its first writer.
    std::ranges::stable_sort(load.writers, {}, &WriterOptions::at);
    const Micros earlier = load.writers.empty() ? 0 : std::max<Micros>(second / 2 - load.writers[0].at, 0);
    for (WriterOptions& writer : load.writers) {
        writer.at = round_time(static_cast<double>(writer.at + earlier));
        writer.over = round_time(static_cast<double>(writer.over));
    }
    if (load.checkpoint.first_after)
        load.checkpoint.first_after = round_time(static_cast<double>(*load.checkpoint.first_after + earlier));
    fitting.window.from -= earlier;
    load.timing = {.duration = round_time(static_cast<double>(fitting.window.length())), .finishes = true};
}

}  // namespace wbt::twin
