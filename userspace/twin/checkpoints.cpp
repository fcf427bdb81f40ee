// Fits the checkpointer to the server's own job that wrote the most during the incident.
#include <fcntl.h>

#include <cmath>

#include "userspace/twin/work.h"

namespace wbt::twin {
namespace {

using namespace load;

constexpr Micros lead_in = 2 * second, longest_pause = second;

// One checkpoint.
struct Round {
    const Checkpoint* phases = nullptr;  // null where the server does not tell
    std::vector<Work*> works;
    Span span;
    double bytes = 0, paced_bytes = 0;

    bool is_paced() const { return paced_bytes > bytes / 4; }
    bool touches(Span other) const { return span.from <= other.to && span.to >= other.from - longest_pause; }
};

bool may_be_checkpoint(const Work& work, const LogFiles& log) {
    const Origin& origin = *work.origin;
    if (work.blocking != Blocking::never || !origin.process || work.method >= WriterMethod::direct ||
        flushes_everything(origin.detail))
        return false;
    if (work.role.job == Job::checkpoints) return !work.role.profile->is_log(*work.role.server, origin.path);
    return origin.process->role.empty() && log.committer && origin.process->comm == log.committer->comm;
}

// Null when none of the server's jobs flushed anything.
const Work* main_job(const Fitting& fitting, const std::vector<Work>& works) {
    std::map<std::uint64_t, std::pair<double, const Work*>> jobs;
    const Span near{fitting.focus.from - longest_pause, fitting.focus.to};
    for (const Work& work : works) {
        const bool counts = work.method != WriterMethod::dirty || work.role.job == Job::checkpoints;
        if (!counts || work.span.within(near).empty() || !may_be_checkpoint(work, fitting.survey.log))
            continue;
        auto& [bytes, largest] = jobs[work.job];
        bytes += work.bytes;
        if (largest == nullptr || work.bytes > largest->bytes) largest = &work;
    }
    const auto main = std::ranges::max_element(jobs, {}, [](const auto& job) { return job.second.first; });
    return main == jobs.end() ? nullptr : main->second.second;
}

const Checkpoint* phases_of(const Fitting& fitting, const Work& work) {
    const std::vector<Checkpoint>& all = fitting.report.checkpoints;
    const double sent_s = to_seconds(work.span.from - fitting.report.metadata.start);
    const auto phases = std::ranges::lower_bound(all, sent_s, {}, &Checkpoint::end_s);
    return phases != all.end() && phases->start_s <= sent_s + 0.1 ? &*phases : nullptr;
}

// Without phases, a checkpoint ends with a pause, or when it comes back to a file that it has synced.
std::vector<Round> rounds_of(const Fitting& fitting, std::vector<Work>& works, const Work& main,
                             bool one_file_each) {
    std::vector<Round> rounds;
    std::set<std::string_view> synced;
    for (Work& work : works) {
        if (work.job != main.job || !may_be_checkpoint(work, fitting.survey.log)) continue;
        const Checkpoint* phases = phases_of(fitting, work);
        const std::string& path = work.origin->path;
        const auto goes_on = [&](const Round& round) {
            if (phases != nullptr || round.phases != nullptr) return phases == round.phases;
            if (one_file_each) return path == round.works[0]->origin->path;
            return work.span.from - round.span.to < longest_pause && !synced.contains(path);
        };
        if (rounds.empty() || !goes_on(rounds.back())) {
            synced.clear();
            rounds.push_back(
                {phases, {}, {phases != nullptr ? fitting.time_at(phases->start_s) : work.span.from, 0}});
        }
        Round& round = rounds.back();
        round.works.push_back(&work);
        round.span.to = std::max(round.span.to, work.span.to);
        round.bytes += work.bytes;
        if (work.method == WriterMethod::range) round.paced_bytes += work.bytes;
        if (work.method == WriterMethod::fsync || work.method == WriterMethod::fdatasync) synced.insert(path);
    }
    return rounds;
}

// In the order in which they went out. The many small ones become files of one size, at the end.
std::vector<FileShape> files_of(const Round& round) {
    constexpr std::size_t most_apart = 6;
    struct File {
        double bytes = 0, requests = 0;
    };
    std::vector<File> files;
    std::map<std::string_view, std::size_t> places;
    for (const Work* work : round.works) {
        const auto [place, is_new] = places.try_emplace(work->origin->path, files.size());
        if (is_new) files.emplace_back();
        files[place->second].bytes += work->bytes;
        files[place->second].requests += work->requests;
    }
    std::vector<File> by_size = files;
    std::ranges::sort(by_size, std::greater{}, &File::bytes);
    const double least = std::max(by_size[std::min(most_apart, files.size()) - 1].bytes, round.bytes / 100);
    std::vector<FileShape> shapes;
    const auto add = [&](const File& sum, std::size_t count) {
        count = std::max(count, static_cast<std::size_t>(2 * sum.bytes / largest_listed_file));
        count = std::min(count, max_data_files - shapes.size());
        const FileShape shape{
            std::min(round_bytes(sum.bytes / static_cast<double>(count)), largest_listed_file),
            run_of(sum.bytes, sum.requests)};
        shapes.insert(shapes.end(), count, {shape.bytes, shape.run < shape.bytes ? shape.run : 0});
    };
    File rest;
    std::size_t rest_count = 0;
    for (const File& file : files) {
        if (file.bytes >= least && shapes.size() < most_apart) {
            add(file, 1);
        } else {
            rest.bytes += file.bytes, rest.requests += file.requests, ++rest_count;
        }
    }
    if (rest_count > 0) add(rest, rest_count);
    return shapes;
}

void fit_pacing(const Fitting& fitting, const Round& round, const CheckpointHabits& habits,
                LoadOptions& load) {
    CheckpointOptions& checkpoint = load.checkpoint;
    const auto by_fdatasync = std::ranges::count(round.works, WriterMethod::fdatasync, &Work::method);
    checkpoint.data_sync = by_fdatasync > std::ranges::count(round.works, WriterMethod::fsync, &Work::method)
                               ? DataSync::fdatasync
                               : DataSync::fsync;
    checkpoint.pacing = Pacing::none;
    if (!round.is_paced()) return;
    const Origin& origin = *round.works[0]->origin;
    const auto known = fitting.survey.range_calls.find(job_hash(*origin.process, origin.task));
    const RangeCalls calls = known != fitting.survey.range_calls.end() ? known->second : RangeCalls();
    if ((calls.flags & SYNC_FILE_RANGE_WAIT_AFTER) != 0) {
        checkpoint.pacing = Pacing::bounded;
    } else if (load.data.layout == DataLayout::new_files) {
        checkpoint.pacing =
            (calls.flags & SYNC_FILE_RANGE_WAIT_BEFORE) != 0 ? Pacing::rocksdb_strict : Pacing::rocksdb;
        if (calls.bytes > 0) checkpoint.bytes_per_sync = round_bytes(calls.bytes / calls.count);
    } else {
        checkpoint.pacing = Pacing::postgres;
        if (habits.flush_after != 0)
            checkpoint.flush_after = round_bytes(static_cast<double>(habits.flush_after));
    }
}

// How long the machine's dirty memory took to grow by the checkpoint's bytes, less the time between two
// readings of it. Empty when it was not seen to.
std::optional<Micros> dirtying_time(const Survey& survey, const Round& round) {
    constexpr Micros half_period = second / 4;
    auto reading = std::ranges::upper_bound(survey.dirty, round.span.from, {}, &DirtyMemory::time);
    if (reading == survey.dirty.begin()) return {};
    const auto top = static_cast<double>((--reading)->dirty);
    auto lowest = reading;
    while (lowest != survey.dirty.begin() && std::prev(lowest)->dirty < lowest->dirty &&
           top - static_cast<double>(lowest->dirty) < round.bytes)
        --lowest;
    const double grown = top - static_cast<double>(lowest->dirty);
    if (reading - lowest < 2 || grown < round.bytes / 2) return {};
    const auto readings = static_cast<double>(reading->time - lowest->time - half_period);
    return static_cast<Micros>(readings * std::max(round.bytes / grown, 1.0));
}

// Writes that kept the disk busy came faster than it shows.
Micros paced_time(const Round& round) {
    Span all{INT64_MAX, 0};
    Micros busy = 0;
    for (const Work* work : round.works) {
        if (work->method != WriterMethod::range) continue;
        busy += std::max<Micros>(work->span.to - std::max(work->span.from, all.to), 0);
        all = {std::min(all.from, work->span.from), std::max(all.to, work->span.to)};
    }
    return static_cast<double>(busy) > 0.85 * static_cast<double>(all.length()) ? 0 : all.length();
}

// Gives the time that the writes are spread over.
Micros fit_schedule(Fitting& fitting, const Round& round, const CheckpointHabits& habits) {
    Twin& twin = fitting.twin;
    const Checkpoint* phases = round.phases;
    if (phases == nullptr || !phases->knows_write) {
        if (round.is_paced()) return paced_time(round);
        twin.gaps.insert(Gap::write_phase);
        return dirtying_time(fitting.survey, round).value_or(0);
    }
    if (!phases->finished || phases->start_s <= 0) twin.gaps.insert(Gap::partial_checkpoint);
    if (lists(phases->reason, "immediate") || lists(phases->reason, "fast")) {
        twin.traced.trigger = Trigger::immediate;
        return 0;
    }
    if (lists(phases->reason, "wal") || lists(phases->reason, "xlog"))
        twin.traced.trigger = Trigger::log_volume;
    const auto written = static_cast<Micros>(phases->write_s * second);
    const auto planned = static_cast<Micros>(static_cast<double>(habits.timer) * habits.completion_target);
    const Micros late =
        habits.counts_whole_seconds
            ? (fitting.report.metadata.start_unix + static_cast<Micros>(phases->start_s * second)) % second
            : 0;
    if (planned > 0 && written + late >= planned - planned / 7) {
        // Where it had no effect, it stands for that of the checkpoints to come: a little over their mean.
        twin.load.checkpoint.head_start =
            round.is_paced() ? round_time(static_cast<double>(late)) : 600 * millisecond;
        if (habits.counts_whole_seconds) twin.gaps.insert(Gap::head_start);
        return planned;
    }
    const bool is_flat_out =
        round.is_paced() ? paced_time(round) == 0 : round.bytes > 400.0 * mib * phases->write_s;
    return is_flat_out ? 0 : written;
}

// The time to the next checkpoint, or else that in which this one's share of the log's limit was written.
Micros period_by_volume(const Report& report, const Checkpoint& phases, const CheckpointHabits& habits) {
    const bool has_next = &phases != &report.checkpoints.back();
    const double seconds = has_next ? std::next(&phases)->start_s - phases.start_s
                                    : phases.write_s / std::max(habits.completion_target, 0.1);
    return round_time(seconds * second);
}

// 0 unless there are two of that size.
Micros period_of(const std::vector<Round>& rounds, double least_bytes) {
    std::vector<Micros> starts;
    for (const Round& round : rounds) {
        if (round.bytes >= least_bytes) starts.push_back(round.span.from);
    }
    if (starts.size() < 2) return 0;
    return round_time(static_cast<double>(starts.back() - starts.front()) /
                      static_cast<double>(starts.size() - 1));
}

}  // namespace

std::uint64_t run_of(double bytes, double requests) {
    const double mean = bytes / std::max(requests, 1.0);
    return mean >= 128 * kib ? 0 : std::max<std::uint64_t>(std::llround(mean / kib) * kib, data_page_size);
}

const Work* fit_checkpoints(Fitting& fitting, std::vector<Work>& works) {
    LoadOptions& load = fitting.twin.load;
    CheckpointOptions& checkpoint = load.checkpoint;
    fitting.window = {fitting.focus.from - lead_in, fitting.focus.to};
    const Work* main = main_job(fitting, works);
    if (main == nullptr) {
        fitting.twin.gaps.insert(Gap::no_checkpoint);
        checkpoint.interval = 0;
        load.clients.pages = 0;
        load.data.size = 0;
        return nullptr;
    }
    const Role& role = main->role;
    const CheckpointHabits habits =
        role.profile != nullptr ? role.profile->checkpoint_habits(*role.server) : CheckpointHabits();
    if (role.profile != nullptr) fitting.twin.traced.server = role.profile->name;
    std::vector<Round> rounds = rounds_of(fitting, works, *main, habits.makes_new_files);
    const auto bytes_in_focus = [&](const Round& round) {
        return round.touches(fitting.focus) ? round.bytes : 0;
    };
    const Round model = *std::ranges::max_element(rounds, {}, bytes_in_focus);

    load.data.listed = files_of(model);
    const bool is_sequential =
        std::ranges::all_of(load.data.listed, [](const FileShape& file) { return file.run == 0; });
    if (habits.makes_new_files || (is_sequential && role.job != Job::checkpoints && role.job != Job::unknown))
        load.data.layout = DataLayout::new_files;
    fit_pacing(fitting, model, habits, load);
    const double own = model.phases != nullptr && model.phases->bytes
                           ? static_cast<double>(*model.phases->bytes)
                       : model.is_paced() ? model.paced_bytes
                                          : model.bytes;
    if (load.data.layout == DataLayout::in_place && model.bytes - own >= 256 * kib)
        load.data.left_dirty = std::min(round_bytes(model.bytes - own), load.data.listed_bytes());
    const Micros spread = fit_schedule(fitting, model, habits);
    Traced& traced = fitting.twin.traced;
    traced.timer = habits.timer, traced.completion_target = habits.completion_target;
    traced.log_limit = habits.log_limit;
    traced.period = period_of(rounds, model.bytes / 4);
    if (traced.period == 0) {
        traced.period = traced.trigger == Trigger::log_volume
                            ? period_by_volume(fitting.report, *model.phases, habits)
                            : habits.timer;
    }

    // Those of about that size are played by the checkpointer, and the others by writers.
    std::erase_if(rounds, [&](const Round& round) { return bytes_in_focus(round) < model.bytes / 2; });
    for (const Round& round : rounds) {
        for (Work* work : round.works) work->is_checkpoint = true;
    }
    const Micros period = rounds.size() > 1 ? period_of(rounds, 0) : traced.period;
    const bool began_unseen = model.phases == nullptr && !model.is_paced();
    const Micros first = rounds.front().span.from - (began_unseen ? spread : 0);
    fitting.window = {std::min(fitting.focus.from, first) - lead_in,
                      std::max(fitting.focus.to, rounds.back().span.to)};
    checkpoint.count = rounds.size();
    checkpoint.first_after = round_time(static_cast<double>(first - fitting.window.from));
    checkpoint.interval = std::max(
        {period > 0 ? period : 60 * second, round_time(static_cast<double>(spread)), 10 * millisecond});
    checkpoint.completion_target =
        std::min(three_digits(to_seconds(spread) / to_seconds(checkpoint.interval)), 1.0);
    return main;
}

}  // namespace wbt::twin
