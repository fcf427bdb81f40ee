#include "analysis/report/builder.h"

#include <fmt/core.h>

#include <limits>

#include "analysis/base/dates.h"
#include "analysis/servers/profile.h"

namespace wbt {
namespace {

constexpr Micros forever = std::numeric_limits<Micros>::max();

// Gives a builder the timeline's samples, phases and notices in time order.
class Feeder {
  public:
    Feeder(LogTimeline& timeline, ReportBuilder& builder)
        : phases_(timeline.phases), notices_(timeline.notices), builder_(builder) {
        if (timeline.load) samples_ = std::move(timeline.load->samples);
    }

    const std::vector<LoadSample>& samples() const { return samples_; }
    std::size_t fed_samples() const { return next_sample_ - skipped_; }

    void skip_samples_before(Micros start) {
        while (next_sample_ < samples_.size() && middle_of_next() < start) skipped_ = ++next_sample_;
    }

    void feed_until(Micros time) {
        while (true) {
            const Micros sample = next_sample_ < samples_.size() ? samples_[next_sample_].time : forever;
            const Micros phase = next_phase_ < phases_.size() ? phases_[next_phase_].time : forever;
            const Micros notice = next_notice_ < notices_.size() ? notices_[next_notice_].time : forever;
            const Micros next = std::min({sample, phase, notice});
            if (next > time || next == forever) return;
            // Moving frees each histogram once it is counted.
            builder_.add(next == sample  ? Event(std::move(samples_[next_sample_++]))
                         : next == phase ? Event(phases_[next_phase_++])
                                         : Event(notices_[next_notice_++]));
        }
    }

    void feed_notices_across(Micros end) {
        for (Notice notice : std::span(notices_).subspan(std::exchange(next_notice_, notices_.size()))) {
            if (notice.time - notice.duration >= end) continue;
            // Only a hold is cut to the trace: any other length is what the server measured.
            if (notice.sense == NoticeSense::throttle) {
                notice.duration -= notice.time - end;
            } else {
                notice.age = end - notice.time;
            }
            notice.time = end;
            builder_.add(notice);
        }
    }

    // Whether the logs have it too, as when the recorder followed the same file.
    bool has(const Notice& traced) const {
        constexpr Micros clock_slack = 50 * millisecond;
        constexpr std::ptrdiff_t most_looked_at = 64;
        const Micros end = traced.time - traced.age;
        const auto first = std::ranges::lower_bound(notices_, end - clock_slack, {}, &Notice::time);
        return std::any_of(first, first + std::min(notices_.end() - first, most_looked_at),
                           [&](const Notice& one) {
                               return one.server == traced.server && one.kind == traced.kind &&
                                      one.time - one.duration <= end + clock_slack;
                           });
    }

    void feed_sample_across(Micros end) {
        if (next_sample_ < samples_.size() && middle_of_next() <= end)
            feed_until(samples_[next_sample_].time);
    }

  private:
    Micros middle_of_next() const {
        return samples_[next_sample_].time - samples_[next_sample_].duration / 2;
    }

    std::vector<LoadSample> samples_;
    const std::vector<Phase>& phases_;
    const std::vector<Notice>& notices_;
    ReportBuilder& builder_;
    std::size_t next_sample_ = 0, next_notice_ = 0, next_phase_ = 0, skipped_ = 0;
};

// Intervals outside the trace are left out: a spike there would seem not to be the kernel's doing.
Result<TraceCondition> feed_with_trace(TraceReader& trace, LogTimeline& timeline, ReportBuilder& builder) {
    const Metadata& metadata = timeline.metadata;
    Feeder feeder(timeline, builder);
    const std::vector<LoadSample>& samples = feeder.samples();
    feeder.skip_samples_before(metadata.start);
    Micros end = metadata.start;
    const TraceCondition condition = trace.read([&](const Event& event) {
        end = time_of(event);
        feeder.feed_until(end);
        const auto* notice = std::get_if<Boxed<Notice>>(&event);
        const bool replaced = (notice != nullptr && feeder.has(**notice)) ||
                              (is_load_sample(event) && !samples.empty()) ||
                              (std::holds_alternative<Phase>(event) && timeline.has_server_log);
        if (!replaced) builder.add(event);
    });
    feeder.feed_notices_across(end);
    feeder.feed_sample_across(end);
    if (feeder.fed_samples() == samples.size()) return condition;
    if (feeder.fed_samples() > 0) {
        timeline.warnings.push_back(
            fmt::format("{}: {} of {} intervals lie outside the trace and are left out", timeline.load->file,
                        samples.size() - feeder.fed_samples(), samples.size()));
        return condition;
    }
    const auto date = [&](Micros time) { return format_date(time - metadata.start + metadata.start_unix); };
    return fail(fmt::format("{} runs from {} to {} UTC, and the trace from {} to {} UTC", timeline.load->file,
                            date(samples.front().time - samples.front().duration), date(samples.back().time),
                            date(metadata.start), date(end)),
                "give the log of the run that was traced, or check --load-start");
}

// The progress lines may be an excerpt, and the summary is of the whole run.
LoadTotals totals_of(const LoadSummary& summary) {
    const auto count = [](double value) { return static_cast<std::uint64_t>(value); };
    LoadTotals load{.transactions = summary.transactions.value_or(0),
                    .tps = summary.tps.value_or(0),
                    .latency = summary.latency,
                    .failed = count(summary.failed.value_or(0))};
    load.duration_s = summary.duration_s.value_or(load.tps > 0 ? load.transactions / load.tps : 0);
    if (!summary.transactions) load.transactions = load.tps * load.duration_s;
    if (summary.skipped) load.skipped = count(*summary.skipped);
    if (summary.late) load.late = count(*summary.late);
    return load;
}

Micros length_of(const LogTimeline& timeline) {
    Micros end = timeline.metadata.start;
    if (timeline.load && !timeline.load->samples.empty()) end = timeline.load->samples.back().time;
    if (!timeline.phases.empty()) end = std::max(end, timeline.phases.back().time);
    if (!timeline.notices.empty()) end = std::max(end, timeline.notices.back().time);
    return end - timeline.metadata.start;
}

// Under a name of its own, since the trace can describe that server at any time.
void mark_followed_logs(LogTimeline& timeline) {
    for (const Profile* profile : all_profiles()) {
        const std::string name(profile->name);
        if (!timeline.metadata.traced || !profile->logs_throttling || !timeline.servers.contains(name))
            continue;
        timeline.metadata.servers[name + "-log"] = {
            .settings_known = false, .follows_log = true, .is_subject = false};
    }
}

}  // namespace

Result<Report> report_with_logs(const std::string& trace_path, const std::vector<std::string>& log_paths,
                                const LogOptions& log_options, const ReportOptions& options) {
    std::optional<TraceReader> trace;
    if (!trace_path.empty()) {
        WBT_TRY(opened, TraceReader::open(trace_path));
        trace = std::move(opened);
    }
    WBT_TRY(logs, read_logs(log_paths, log_options));
    WBT_TRY(timeline, place_logs(std::move(logs), log_options, trace ? &trace->metadata() : nullptr));
    timeline.metadata.checkpoints_known |= timeline.has_server_log;
    mark_followed_logs(timeline);
    WBT_TRY(placed, on_run_clock(options, timeline.metadata, timeline.has_local_dates,
                                 trace ? 0 : length_of(timeline)));
    ReportBuilder builder(timeline.metadata, placed);
    TraceCondition condition{.complete = true};
    if (trace) {
        WBT_TRY(read, feed_with_trace(*trace, timeline, builder));
        condition = read;
    } else {
        Feeder(timeline, builder).feed_until(forever);
    }
    LoadAccount account{.warnings = timeline.warnings,
                        .logs = {.figures = timeline.servers, .has_local_dates = timeline.has_local_dates}};
    if (timeline.load) account.source = timeline.load->kind;
    if (timeline.load && timeline.load->summary && !placed.from && !placed.to) {
        const LoadSummary& summary = *timeline.load->summary;
        if (summary.tps || summary.transactions) account.totals = totals_of(summary);
        if (summary.times_syncs && !trace) account.logs.sync_ms = summary.latency;
    }
    return builder.finish(condition, account);
}

}  // namespace wbt
