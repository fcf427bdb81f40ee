#include "analysis/report/builder.h"

#include <fmt/core.h>

#include "analysis/report/checkpoints.h"
#include "analysis/report/conclusions.h"
#include "analysis/report/findings.h"
#include "analysis/report/intervals.h"
#include "analysis/report/parts.h"
#include "analysis/report/spikes.h"
#include "analysis/report/stalls.h"
#include "analysis/report/totals.h"

namespace wbt {
namespace {

// By then every wait that touches the interval has either been judged or been sighted.
constexpr Micros announcing_delay = 200 * millisecond;
// A load's sample can come this many intervals late, and takes over those that it covers.
constexpr std::size_t mergeable_intervals = 64;

Metadata with_overrides(Metadata metadata, const ReportOptions& options) {
    metadata.slower_than = options.slower_than.value_or(metadata.slower_than);
    if (!options.victims.empty()) metadata.victims = options.victims;
    return metadata;
}

void count_request(DiskTotals& totals, const Request& request) {
    if (request.operation == Operation::write) totals.written_bytes += request.bytes;
    if (request.operation == Operation::read) totals.read_bytes += request.bytes;
    if (request.more || request.operation == Operation::other) return;
    const std::array counters{&totals.writes, &totals.reads, &totals.flushes, &totals.discards};
    ++*counters[static_cast<std::size_t>(request.operation)];
    totals.fua_writes += request.fua;
    totals.errors += request.failed;
}

}  // namespace

class ReportBuilder::State : public WaitListener {
  public:
    State(const Metadata& metadata, ReportOptions options)
        : options_(std::move(options)),
          report_{.metadata = with_overrides(metadata, options_)},
          start_(metadata.start),
          range_{start_ + options_.from.value_or(0), options_.to ? start_ + *options_.to : INT64_MAX},
          servers_(report_.metadata),
          attributor_(report_.metadata, *this),
          intervals_(start_, metadata.traced),
          checkpoints_(report_.metadata),
          findings_(metadata),
          clock_(start_),
          announced_until_(start_) {
        for (const Disk& disk : metadata.disks) report_.disks.push_back({disk.name});
    }

    void add(const Event& event) {
        ++report_.events;
        clock_ = std::max(clock_, time_of(event));
        intervals_.advance(clock_);
        visit_fact(event, [this](const auto& fact) { note(fact); });
        if (report_.metadata.traced) attributor_.add(event);
        if (std::holds_alternative<Tick>(event) || is_load_sample(event)) announce(clock_ - announcing_delay);
    }

    Report finish(const TraceCondition& condition, const LoadAccount& account) {
        attributor_.finish();
        intervals_.finish(clock_);
        announce(INT64_MAX);
        report_.intervals.reserve(intervals_.list.size());
        for (; !intervals_.list.empty(); intervals_.list.pop_front())
            report_.intervals.push_back(close(std::move(intervals_.list.front())));
        for (std::size_t index = 0; index < report_.intervals.size(); ++index) {
            judge_spike(report_.intervals, index, report_.metadata.slower_than);
        }
        const double from_s = to_seconds(range_.from - start_);
        const double to_s = to_seconds(std::min(range_.to, clock_) - start_);
        std::erase_if(report_.intervals,
                      [&](const Interval& each) { return each.end_s <= from_s || each.start_s >= to_s; });
        report_.checkpoints = checkpoints_.finish(to_seconds(clock_ - start_));
        std::erase_if(report_.checkpoints,
                      [&](const Checkpoint& each) { return each.end_s < from_s || each.start_s > to_s; });

        report_.duration_s = std::max(to_s - from_s, 0.0);
        report_.complete = condition.complete;
        report_.warnings.insert(report_.warnings.begin(), condition.warnings.begin(),
                                condition.warnings.end());
        report_.stalls = stalls_.finish(report_.intervals);
        report_.findings = findings_.finish();
        report_.load = load_.totals();
        totals_.fill(report_);
        conclude(report_, account);
        return std::move(report_);
    }

  private:
    bool in_range(Micros time) const { return time > range_.from && time <= range_.to; }

    template <class Fact>
    void note(const Fact&) {}

    void note(const Request& request) {
        if (request.unfinished || request.disk >= report_.disks.size()) return;
        findings_.add(request);
        checkpoints_.add(request);
        if (in_range(request.time)) count_request(report_.disks[request.disk], request);
        OpenInterval* interval = intervals_.at(request.time);
        if (interval == nullptr || request.operation >= Operation::discard) return;
        interval->facts.disk_bytes[request.origin->cause] += request.bytes;
        interval->facts.flushes += request.operation == Operation::flush;
    }

    void note(const Call& call) {
        if (!in_range(call.time) || !is_victim(*call.site, report_.metadata.victims)) return;
        findings_.add(call);
        totals_.add(call);
    }

    void note(const Commit& commit) {
        findings_.add(commit);
        report_.journal_commits += in_range(commit.time);
    }

    void note(const FlusherWork& work) {
        if (in_range(work.time)) report_.flusher_bytes[name_of(work.origin->detail)] += work.bytes;
    }

    void note(const Loss& loss) {
        constexpr std::size_t most_counters = 64;
        if (loss.counter == skipped_hooks_counter) {
            report_.skipped_hooks += loss.count;
            return;
        }
        findings_.add(loss);
        for (const Micros time : {loss.time - loss.duration + 1, loss.time}) {
            if (OpenInterval* interval = intervals_.at(time)) interval->facts.partly_seen = true;
        }
        report_.lost_events += loss.count;
        if (report_.losses.size() < most_counters) report_.losses[loss.counter] += loss.count;
    }

    void note(const DirtyMemory& memory) {
        OpenInterval* interval = intervals_.at(memory.time);
        if (interval != nullptr && (!interval->facts.dirty || memory.dirty > interval->facts.dirty->dirty))
            interval->facts.dirty = memory;
    }

    void note(const LoadSample& sample) {
        intervals_.add(sample);
        if (in_range(sample.time)) load_.add(sample);
    }

    void note(const Phase& phase) { checkpoints_.add(phase); }

    void note(const ClockStep& step) {
        constexpr std::size_t most_steps = 8;
        if (report_.warnings.size() >= most_steps) return;
        report_.warnings.push_back(
            fmt::format("at {:.1f} s the wall clock jumped {} by {}; the trace is not affected, but other "
                        "tools' logs line up with it on only one side of that moment",
                        to_seconds(step.time - start_), step.step < 0 ? "back" : "forward",
                        format_ms(to_ms(std::abs(step.step)))));
    }

    bool holds_log_lock(const Site& site) const override { return servers_.holds_log_lock(site); }

    Micros boundary_after(Micros time) override {
        const Micros edge = time < range_.from ? range_.from : time < range_.to ? range_.to : INT64_MAX;
        return std::min(edge, intervals_.boundary_after(time));
    }

    void on_wait(const Site& site, Span span, const Blame& blame, Micros call_age) override {
        if (in_range(span.to)) totals_.add(site, blame);
        checkpoints_.add(site, span, blame);
        if (OpenInterval* interval = intervals_.at(span.to)) {
            interval->add_wait(blame, call_age > report_.metadata.slower_than ? call_age : 0,
                               servers_.is_felt(site));
        }
    }

    void on_call(const BlamedCall& call) override {
        if (OpenInterval* interval =
                is_sync_call(call.site->call) && !call.unfinished ? intervals_.at(call.span.to) : nullptr) {
            ++interval->facts.syncs;
            interval->syncs.add(call.span.length() * 1000);
        }
        checkpoints_.add(call);
        if (call.is_stall) mark_spanned_intervals(call);
        if (call.span.to <= range_.from || call.span.from > range_.to) return;
        totals_.add(call);
        if (options_.on_call) options_.on_call(*call.site, call.span.length());
        if (!call.is_stall) return;
        ++report_.stall_count;
        const bool kept = options_.keep_stalls && stalls_.wants(to_ms(call.span.length()));
        if (!kept && !options_.on_stall) return;
        Stall stall{to_seconds(call.span.from - start_),
                    to_ms(call.span.length()),
                    call.site,
                    call.inferred,
                    call.unfinished,
                    wait_shares_of(call.waits),
                    parts_of(call.blame),
                    call.stack};
        if (options_.on_stall) options_.on_stall(stall);
        if (kept) stalls_.add(std::move(stall));
    }

    void mark_spanned_intervals(const BlamedCall& call) {
        for (Micros time = call.span.from; time < call.span.to; time = intervals_.boundary_after(time)) {
            OpenInterval* interval = intervals_.at(time + 1);
            if (interval == nullptr) continue;
            interval->add_wait(Blame(), call.span.length(), servers_.is_felt(*call.site));
            if (interval->span.to < call.span.to || call.unfinished) {
                interval->facts.ongoing_ms =
                    std::max(interval->facts.ongoing_ms, to_ms(interval->span.to - call.span.from));
            }
        }
    }

    Interval close(OpenInterval open) const {
        Interval interval = intervals_.close(std::move(open));
        interval.partly_seen |= !report_.metadata.victims.empty();
        interval.phase = checkpoints_.phase_during(interval.start_s, interval.end_s);
        return interval;
    }

    // Shows the intervals that ended by `time`, and lets go of what the older ones no longer need.
    void announce(Micros time) {
        std::deque<OpenInterval>& list = intervals_.list;
        auto next = std::ranges::upper_bound(list, announced_until_, {},
                                             [](const OpenInterval& each) { return each.span.to; });
        for (; next != list.end() && next->span.to <= time; ++next) {
            announced_until_ = next->span.to;
            if (options_.on_interval) show(*next);
            const auto index = static_cast<std::size_t>(next - list.begin());
            if (index >= mergeable_intervals) list[index - mergeable_intervals].compact();
        }
        for (; !options_.keep_intervals && list.size() > mergeable_intervals; list.pop_front()) {
            const OpenInterval& oldest = list.front();
            report_.peaks.add(oldest.facts, to_seconds(oldest.span.length()));
            stalls_.forget_short_ones_before(to_seconds(oldest.span.to - start_));
        }
    }

    void show(OpenInterval provisional) {
        const Micros end = provisional.span.to;
        attributor_.preview(provisional.span, [&](const Site& site, Span call, const Blame& blame) {
            provisional.add_wait(blame, call.length(), servers_.is_felt(site));
            provisional.facts.ongoing_ms = std::max(provisional.facts.ongoing_ms, to_ms(end - call.from));
        });
        // Seconds that were shown before a load's sample took them over are no baseline for it.
        while (!shown_.empty() && shown_.back().end_s > to_seconds(provisional.span.from - start_))
            shown_.pop_back();
        if (shown_.size() > baseline_reach) shown_.erase(shown_.begin());
        shown_.push_back(close(std::move(provisional)));
        judge_spike(shown_, shown_.size() - 1, report_.metadata.slower_than);
        options_.on_interval(shown_.back());
    }

    ReportOptions options_;
    Report report_;
    Micros start_;
    Span range_;
    Servers servers_;
    Attributor attributor_;
    Intervals intervals_;
    CheckpointTracker checkpoints_;
    FindingTracker findings_;
    WaitingTotals totals_;
    LoadSum load_;
    StallKeeper stalls_;
    Micros clock_, announced_until_;
    std::vector<Interval> shown_;
};

ReportBuilder::ReportBuilder(const Metadata& metadata, ReportOptions options)
    : state_(std::make_unique<State>(metadata, std::move(options))) {}

ReportBuilder::~ReportBuilder() = default;

void ReportBuilder::add(const Event& event) {
    state_->add(event);
}

Report ReportBuilder::finish(const TraceCondition& condition, const LoadAccount& account) {
    return state_->finish(condition, account);
}

Result<Report> report_of_trace(const std::string& path, const ReportOptions& options) {
    WBT_TRY(reader, TraceReader::open(path));
    ReportBuilder builder(reader.metadata(), options);
    return builder.finish(reader.read([&](const Event& event) { builder.add(event); }));
}

}  // namespace wbt
