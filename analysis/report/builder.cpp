#include "analysis/report/builder.h"

#include <fmt/core.h>

#include "analysis/report/activity.h"
#include "analysis/report/checkpoints.h"
#include "analysis/report/conclusions.h"
#include "analysis/report/disk_meter.h"
#include "analysis/report/findings.h"
#include "analysis/report/followers.h"
#include "analysis/report/incidents.h"
#include "analysis/report/log_producers.h"
#include "analysis/report/notices.h"
#include "analysis/report/parts.h"
#include "analysis/report/rests.h"
#include "analysis/report/stale_settings.h"
#include "analysis/report/stalls.h"
#include "analysis/report/totals.h"
#include "analysis/report/tuning_history.h"

namespace wbt {
namespace {

// By then every wait that touches the interval has either been judged or been sighted.
constexpr Micros announcing_delay = 200 * millisecond;
// By then its calls have been closed, and most of those who waited behind them have been woken.
constexpr Micros harm_delay = 2 * second;
// A load's sample can come this many intervals late, and takes over those that it covers.
constexpr std::size_t mergeable_intervals = 64;
// A wait is judged when it ends, so the intervals that it spans stay open, up to this many.
constexpr std::size_t most_open_intervals = 600;
// More than a load's reports are ever late by.
constexpr Micros least_reach = 100 * millisecond;

Metadata with_overrides(Metadata metadata, const ReportOptions& options) {
    metadata.slower_than = options.slower_than.value_or(metadata.slower_than);
    if (!options.victims.empty()) metadata.victims = options.victims;
    return metadata;
}

void count_request(DiskTotals& totals, const Request& request, Micros busy) {
    totals.busy_s += to_seconds(busy);
    if (request.operation == Operation::write) totals.written_bytes += request.bytes;
    if (request.operation == Operation::read) totals.read_bytes += request.bytes;
    if (request.more || request.operation == Operation::other) return;
    const std::array counters{&totals.writes, &totals.reads, &totals.flushes, &totals.discards};
    *counters[static_cast<std::size_t>(request.operation)] += request.requests();
    totals.fua_writes += request.fua;
    totals.errors += request.failed;
    totals.write_errors +=
        request.failed && (request.operation == Operation::write || request.operation == Operation::flush);
}

// Of what came before the trace, only the length is known.
void add_earlier_part(Stall& stall, double ms) {
    stall.start_s -= ms / 1000;
    stall.duration_ms += ms;
    stall.blame.push_back({.origin = share(Origin{Cause::unexplained, Detail::before_trace}), .ms = ms});
    std::ranges::stable_sort(stall.blame, std::greater{}, &Part::ms);
    auto other = std::ranges::find(stall.waits, WaitKind::other, &WaitShare::kind);
    (other != stall.waits.end() ? *other : stall.waits.emplace_back()).ms += ms;
    std::ranges::stable_sort(stall.waits, std::greater{}, &WaitShare::ms);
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
          producers_(servers_),
          crews_(servers_, producers_),
          followers_(report_.metadata, servers_, crews_, intervals_),
          judge_(metadata),
          live_judge_(metadata),
          harm_judge_(metadata),
          incidents_(report_.metadata, report_.intervals, options_.keep_incidents),
          live_incidents_(report_.metadata, no_intervals_, false),
          harm_incidents_(report_.metadata, no_intervals_, false),
          notices_(metadata),
          tunings_(metadata, range_),
          clock_(start_),
          announced_until_(start_),
          harm_told_until_(start_) {
        for (const Disk& disk : metadata.disks) {
            report_.disks.push_back({disk.name});
            meters_.emplace_back(start_, disk.write_cache);
        }
    }

    void add(const Event& event) {
        ++report_.events;
        if (options_.on_event) options_.on_event(event);
        clock_ = std::max(clock_, time_of(event));
        intervals_.advance(clock_);
        visit_fact(event, [this](const auto& fact) { note(fact); });
        const auto* request = std::get_if<Request>(&event);
        if (OriginRef origin = request != nullptr ? producers_.origin_of(*request) : nullptr) {
            Request produced = *request;
            produced.origin = std::move(origin);
            attributor_.add(produced);
        } else if (report_.metadata.traced) {
            attributor_.add(event);
        }
        if (request != nullptr && request->unfinished) look_for_waiters(*request);
        if (std::holds_alternative<Tick>(event) || is_load_sample(event)) announce(clock_ - announcing_delay);
    }

    Report finish(const TraceCondition& condition, const LoadAccount& account) {
        attributor_.finish();
        followers_.end_sightings(INT64_MAX);
        intervals_.finish(clock_);
        announce(INT64_MAX);
        while (!intervals_.list.empty()) retire_oldest(true);
        incidents_.finish(report_);
        const double from_s = to_seconds(range_.from - start_);
        const double to_s = to_seconds(std::min(range_.to, clock_) - start_);
        // A checkpoint's phases can be known only when it ends.
        for (Interval& interval : report_.intervals)
            interval.phase = checkpoints_.phase_during(interval.start_s, interval.end_s);
        report_.checkpoints = checkpoints_.finish(to_seconds(clock_ - start_));
        std::erase_if(report_.checkpoints,
                      [&](const Checkpoint& each) { return each.end_s < from_s || each.start_s > to_s; });

        report_.first_s = to_seconds(first_sample_from_.value_or(start_) - start_);
        report_.last_s = to_seconds(clock_ - start_);
        report_.start_s = std::max(from_s, report_.first_s);
        report_.duration_s = std::max(to_s - report_.start_s, 0.0);
        report_.complete = condition.complete;
        report_.warnings.insert(report_.warnings.begin(), condition.warnings.begin(),
                                condition.warnings.end());
        report_.stalls = stalls_.finish(report_.intervals);
        report_.findings = findings_.finish();
        for (std::size_t disk = 0; disk < report_.disks.size(); ++disk) {
            const Cap cap = attributor_.disks().timeline(disk).cap().value_or(Cap());
            report_.disks[disk].most_bytes_per_s = meters_[disk].most_bytes_per_s();
            report_.disks[disk].had_long_queue = meters_[disk].had_long_queue();
            if (cap.bytes_per_s > 0) report_.disks[disk].cap_bytes_per_s = cap.bytes_per_s;
            if (cap.requests_per_s > 0) report_.disks[disk].cap_requests_per_s = cap.requests_per_s;
        }
        report_.logs = account.logs;
        notices_.finish(from_s, to_s, report_);
        report_.load = load_.totals();
        totals_.fill(report_);
        report_.other_jobs = other_jobs_.as_other_jobs();
        report_.activity = activity_.figures(report_);
        tunings_.finish(clock_, report_);
        conclude(report_, account);
        return std::move(report_);
    }

  private:
    bool in_range(Micros time) const { return time > range_.from && time <= range_.to; }

    // An interval is taken whole, and a load's end a little off the second.
    bool is_mostly_in_range(Span span) const {
        const Micros shared = span.within(range_).length();
        return span.empty() ? in_range(span.to)
                            : shared > 0 && shared > std::min(span.length() - 1, range_.length()) / 2;
    }

    template <class Fact>
    void note(const Fact&) {}

    void note(const Request& request) {
        if (request.unfinished || request.disk >= report_.disks.size()) return;
        findings_.add(request);
        checkpoints_.add(request);
        const Micros busy = meters_[request.disk].add(request);
        if (in_range(request.time)) {
            count_request(report_.disks[request.disk], request, busy);
            activity_.add(request);
        }
        report_.saw_direct_io |= request.origin->detail == Detail::direct_write;
        OpenInterval* interval = intervals_.at(request.time);
        if (interval != nullptr) interval->strain.add(request, report_.metadata.disks[request.disk], busy);
        if (interval == nullptr || request.operation >= Operation::discard) return;
        interval->facts.disk_bytes[request.origin->cause] += request.bytes;
        if (const auto bytes = static_cast<double>(request.bytes); options_.keep_senders && bytes > 0)
            interval->traffic.add(request.origin, bytes, {bytes});
        // The flusher writes one file after another.
        if (request.origin->cause == Cause::kernel_writeback &&
            std::exchange(last_written_back_, request.origin->key) != request.origin->key)
            interval->files.add(request.origin, 1);
        if (request.operation == Operation::flush) interval->facts.flushes += request.requests();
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
        if (!in_range(work.time)) return;
        report_.flusher_bytes[name_of(work.origin->detail)] += work.bytes;
        activity_.add(work);
    }

    void note(const Sleep& sleep) {
        if (sleep.stack && !sleep.unfinished && in_range(sleep.time))
            activity_.add(sleep, attributor_.kind_of(sleep),
                          is_victim(*sleep.site, report_.metadata.victims));
    }

    void note(const CpuUse& use) {
        if (in_range(use.time)) activity_.add(use);
    }

    void note(const Retuning& change) { tunings_.add(change); }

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

    void note(const Rest& rest) {
        rest_samples_.add(rest);
        const Span span{rest.time - rest.duration, rest.time};
        if (const Span counted = span.within(range_); !counted.empty())
            report_.rested_s += to_seconds(counted.length());
        intervals_.for_each_part(span, [](OpenInterval& interval, Span part) {
            interval.facts.rested_s += to_seconds(part.length());
        });
    }

    void note(const DirtyMemory& memory) {
        if (in_range(memory.time)) activity_.add(memory);
        OpenInterval* interval = intervals_.at(memory.time);
        if (interval != nullptr && (!interval->facts.dirty || memory.dirty > interval->facts.dirty->dirty))
            interval->facts.dirty = memory;
    }

    void note(const LoadSample& sample) {
        intervals_.add(sample);
        const Span span{std::max(sample.time - sample.duration, start_), sample.time};
        // An excerpt of a log begins long after its load did.
        if (!report_.metadata.traced && !first_sample_from_) first_sample_from_ = span.from;
        if (is_mostly_in_range(span)) load_.add(sample);
    }

    void note(const Tick&) { followers_.end_sightings(clock_ - second); }

    void note(const LogBytes& produced) { producers_.add(produced); }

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

    void note(const Blindness& blindness) {
        constexpr std::size_t most_unseen = 64;
        const Unseen unseen{blindness.kind, blindness.subject};
        std::vector<Unseen>& known = report_.metadata.unseen;
        if (in_range(blindness.time) && known.size() < most_unseen && std::ranges::count(known, unseen) == 0)
            known.push_back(unseen);
    }

    void note(const RelationName& name) {
        constexpr std::size_t most_relations = 1 << 20;
        const auto server = report_.metadata.servers.find(name.server);
        if (server != report_.metadata.servers.end() && server->second.relations.size() < most_relations)
            server->second.relations[name.file] = name.relation;
    }

    void note(const ServerFound& found) {
        take_servers(found.facts, report_.metadata);
        crews_.forget_roles();
    }

    void note(const Notice& notice) {
        const Micros end = notice.time - notice.age;
        notices_.add(notice);
        if (notice.sense != NoticeSense::throttle || !report_.metadata.traced) return;
        intervals_.for_each_part({end - std::max<Micros>(notice.duration, 1), end},
                                 [&](OpenInterval& interval, Span part) {
                                     interval.crews.throttles.add(notice, to_ms(part.length()));
                                 });
    }

    // Without a load, nothing else would show that the server slept through its clients' time (rule 10).
    void look_for_logs(const OpenInterval& interval) {
        if (interval.facts.load) return;
        for (const auto& [name, pid] :
             interval.crews.throttles.behind(std::max(to_ms(interval.span.length()), 1000.0))) {
            if (servers_.lacks_log(name, pid)) note(Blindness{interval.span.to, BlindKind::server_log});
        }
    }

    // A disk that has stopped is no all-clear, though nobody is seen to wait for it (rule 10).
    void look_for_waiters(const Request& sighted) {
        if (sighted.in_device < second || sighted.disk >= report_.disks.size() || !report_.metadata.traced ||
            attributor_.waiting_since() != INT64_MAX)
            return;
        Blame work;
        attributor_.disks().timeline(sighted.disk).served({sighted.time - second, sighted.time}, work);
        for (const Share& share : work.shares()) {
            if (share.origin->cause == Cause::device && share.amount > 0.8 * second)
                note(Blindness{sighted.time, BlindKind::unseen_waiter, share.origin->path});
        }
    }

    bool holds_log_lock(const Site& site) const override { return servers_.holds_log_lock(site); }

    Micros boundary_after(Micros time) override {
        const Micros edge = time < range_.from ? range_.from : time < range_.to ? range_.to : INT64_MAX;
        return std::min(edge, intervals_.boundary_after(time));
    }

    void on_wakeup(const Wakeup& wakeup) override { followers_.add(wakeup); }

    void on_wait(const SiteRef& site, Span span, const Blame& blame, Micros call_age) override {
        if (in_range(span.to)) {
            totals_.add(*site, blame);
            if (!crews_.serves_load(*site)) other_jobs_.add(*site, blame);
        }
        checkpoints_.add(*site, span, blame);
        followers_.add_wait(site, span, blame, call_age);
        if (OpenInterval* interval = intervals_.at(span.to)) add_wait(*interval, site, blame, call_age);
    }

    // Returns the wait's burden, and its crew unless it is background work.
    std::pair<Burden, Crew*> add_wait(OpenInterval& interval, const SiteRef& site, const Blame& blame,
                                      Micros call_age) {
        interval.blame.add(blame);
        if (call_age > report_.metadata.slower_than)
            interval.facts.longest_stall_ms = std::max(interval.facts.longest_stall_ms, to_ms(call_age));
        if (const Role& role = crews_.role_of(*site); role.job == Job::backlog)
            interval.crews.throttles.add_work(role.profile->name, *site, blame);
        Crew* crew = crews_.crew_of(*site, interval.crews);
        return {crew != nullptr ? crews_.add_wait(*crew, *site, blame, call_age, {site}) : Burden(), crew};
    }

    void on_call(const BlamedCall& call) override {
        if (OpenInterval* interval = call.unfinished ? nullptr : intervals_.at(call.span.to))
            count_call(*interval, call);
        if (call.unfinished && call.span.length() >= second / 4) {
            if (const Role& role = crews_.role_of(*call.site); role.is_helper && role.job == Job::other)
                note(Blindness{call.span.to, BlindKind::open_wait});
        }
        if (stale_settings_.refute(crews_.role_of(*call.site), call.span.to, report_.metadata))
            crews_.forget_roles();
        checkpoints_.add(call);
        followers_.add_call(call.site, call.span);
        if (call.is_stall || call.span.length() > Attributor::slow_call) mark_spanned_intervals(call);
        if (call.span.to <= range_.from || call.span.from > range_.to) return;
        totals_.add(call);
        if (!crews_.serves_load(*call.site)) other_jobs_.add(call);
        if (options_.on_call) options_.on_call(*call.site, call.span.to, call.span.length());
        if (const double count = options_.on_untimed ? rest_samples_.weight_of(call.span) : 0; count > 0) {
            options_.on_untimed(
                {count, call.site->call, call.span.length(), sum_by_cause(parts_of(call.blame))});
        }
        if (!call.is_stall) return;
        ++report_.stall_count;
        activity_.add_stall(call);
        const bool kept = options_.keep_stalls && stalls_.wants(to_ms(call.span.length() + call.earlier));
        if (!kept && !options_.on_stall) return;
        Stall stall{to_seconds(call.span.from - start_),
                    to_ms(call.span.length()),
                    call.site,
                    call.inferred,
                    call.unfinished,
                    wait_shares_of(call.waits),
                    parts_of(call.blame),
                    call.stack};
        if (call.earlier > 0) add_earlier_part(stall, to_ms(call.earlier));
        if (options_.on_stall) options_.on_stall(stall);
        if (kept) stalls_.add(std::move(stall));
    }

    void count_call(OpenInterval& interval, const BlamedCall& call) {
        if (Crew* crew = crews_.crew_of(*call.site, interval.crews)) ++crew->calls;
        if (!is_sync_call(call.site->call)) return;
        ++interval.facts.syncs;
        interval.syncs.add(call.span.length() * 1000);
    }

    void mark_spanned_intervals(const BlamedCall& call) {
        const double length_ms = to_ms(call.span.length() + call.earlier);
        const Burden burden = crews_.burden_of(*call.site, call.blame);
        for (Micros time = call.span.from; time < call.span.to; time = intervals_.boundary_after(time)) {
            OpenInterval* interval = intervals_.at(time + 1);
            if (interval == nullptr) continue;
            const bool goes_on = interval->span.to < call.span.to || call.unfinished;
            Crew* crew = crews_.crew_of(*call.site, interval->crews);
            if (crew != nullptr && call.span.length() > Attributor::slow_call) {
                crew->touch(length_ms, burden, goes_on);
                // Whoever flushes a large file expects to wait.
                if (burden.held() > burden.own) interval->strain.add(call);
            }
            if (!call.is_stall) continue;
            Interval& facts = interval->facts;
            facts.longest_stall_ms = std::max(facts.longest_stall_ms, length_ms);
            if (goes_on)
                facts.ongoing_ms = std::max(
                    facts.ongoing_ms, to_ms(std::min(interval->span.to, call.span.to) - call.span.from));
        }
    }

    void add_waits_in_progress(OpenInterval& interval) {
        attributor_.preview(
            interval.span, [&](const SiteRef& site, Span call, Span wait, const Blame& blame) {
                auto [burden, crew] = add_wait(interval, site, blame, call.length());
                if (crew != nullptr && burden.total() > 0)
                    crew->touch(to_ms(call.length()), burden * (to_ms(wait.length()) / burden.total()), true);
                interval.facts.ongoing_ms =
                    std::max(interval.facts.ongoing_ms, to_ms(interval.span.to - call.from));
            });
    }

    Interval close(OpenInterval open) const {
        Interval interval = intervals_.close(std::move(open));
        interval.partly_seen |= !report_.metadata.victims.empty() || !report_.metadata.unseen.empty();
        return interval;
    }

    // Shows the intervals that ended by `time`, and judges the older ones for good.
    void announce(Micros time) {
        std::deque<OpenInterval>& list = intervals_.list;
        auto next = std::ranges::upper_bound(list, announced_until_, {},
                                             [](const OpenInterval& each) { return each.span.to; });
        for (; next != list.end() && next->span.to <= time; ++next) {
            announced_until_ = next->span.to;
            if (options_.on_interval) show(*next);
        }
        if (options_.on_harm) tell_harm(time - (harm_delay - announcing_delay));
        while (time != INT64_MAX && list.size() > mergeable_intervals &&
               list.front().span.to <= announced_until_) {
            if (attributor_.waiting_since() < list.front().span.to) {
                if (list.size() <= most_open_intervals) return;
                add_waits_in_progress(list.front());
            }
            retire_oldest(false);
        }
    }

    void retire_oldest(bool is_recent) {
        constexpr std::size_t few_shares = 4;
        std::deque<OpenInterval>& list = intervals_.list;
        OpenInterval& oldest = list.front();
        const Span span = oldest.span;
        look_for_logs(oldest);
        const auto ahead = static_cast<std::ptrdiff_t>(std::min(list.size() - 1, baseline_reach));
        Judgement judgement = judge_.judge(oldest, {list.cbegin() + 1, list.cbegin() + 1 + ahead});
        if (!is_recent && !judgement.stands_out && oldest.facts.longest_stall_ms < noticeable_ms)
            oldest.blame.shrink(few_shares);
        Interval interval = close(std::move(oldest));
        list.pop_front();
        if (span.from >= clock_ || !track_in_range(span, std::move(judgement), interval)) return;
        if (is_recent || options_.keep_intervals) return report_.intervals.push_back(std::move(interval));
        report_.peaks.add(interval, interval.length_s());
        stalls_.forget_short_ones_before(interval.end_s);
    }

    // Returns whether the interval is in the range. A stall at its edge may show, or have its culprit, only
    // in the interval outside, and must not leave the range looking healthy.
    bool track_in_range(Span span, Judgement judgement, Interval& interval) {
        const bool was_troubled = std::exchange(is_troubled_in_range_, false);
        const bool reaches_in = judgement.stands_out && span.within(range_).length() > least_reach;
        Interval outside;
        if (!reaches_in && !is_mostly_in_range(span)) {
            if (was_troubled && judgement.stands_out && !incidents_.is_in_incident())
                incidents_.add({span.from, span.from}, judgement, outside);
            spike_before_range_ = judgement.stands_out ? std::optional(std::move(judgement)) : std::nullopt;
            return false;
        }
        if (const auto before = std::exchange(spike_before_range_, std::nullopt);
            before && judgement.stands_out &&
            (judgement.culprits.shares().empty() || judgement.harm_ms < IncidentTracker::least_harm_ms))
            incidents_.add({span.from, span.from}, *before, outside);
        is_troubled_in_range_ = judgement.stands_out || judgement.leads_in;
        incidents_.add(span, std::move(judgement), interval);
        return true;
    }

    void show(OpenInterval provisional) {
        add_waits_in_progress(provisional);
        const Span span = provisional.span;
        if (const Micros age = span.to - attributor_.in_call_since(span.to);
            age > report_.metadata.slower_than)
            provisional.facts.ongoing_ms = std::max(provisional.facts.ongoing_ms, to_ms(age));
        Judgement judgement = live_judge_.judge(provisional, {});
        Interval interval = close(std::move(provisional));
        interval.phase = checkpoints_.phase_during(interval.start_s, interval.end_s);
        live_incidents_.add(span, std::move(judgement), interval);
        if (!live_incidents_.is_in_incident()) interval.spike = false, interval.culprit.reset();
        options_.on_interval(interval);
    }

    void tell_harm(Micros time) {
        const std::deque<OpenInterval>& list = intervals_.list;
        auto next = std::ranges::upper_bound(list, harm_told_until_, {},
                                             [](const OpenInterval& each) { return each.span.to; });
        for (; next != list.end() && next->span.to <= time; ++next) {
            OpenInterval provisional = *next;
            const Span span = provisional.span;
            harm_told_until_ = span.to;
            add_waits_in_progress(provisional);
            Judgement judgement = harm_judge_.judge(provisional, {next + 1, list.end()});
            Harm harm{{to_seconds(span.from - start_), to_seconds(span.to - start_), judgement.worst_ms,
                       judgement.storage, culprits_of(judgement.culprits), judgement.held_up},
                      judgement.harm_ms};
            harm.slice.throttle = judgement.throttle;
            const bool stands_out = judgement.stands_out;
            harm_incidents_.add(span, std::move(judgement), provisional.facts);
            harm.in_incident = stands_out && harm_incidents_.is_in_incident();
            options_.on_harm(harm);
        }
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
    LogProducers producers_;
    CrewKeeper crews_;
    Followers followers_;
    // The live lines cannot look ahead, nor wait for a stall to end, so they are judged apart.
    SpikeJudge judge_, live_judge_, harm_judge_;
    std::vector<Interval> no_intervals_;
    IncidentTracker incidents_, live_incidents_, harm_incidents_;
    WaitingTotals totals_, other_jobs_;
    LoadSum load_;
    StallKeeper stalls_;
    RestSamples rest_samples_;
    StaleSettings stale_settings_;
    NoticeKeeper notices_;
    TuningHistory tunings_;
    ActivityMeter activity_;
    std::vector<DiskMeter> meters_;
    Micros clock_, announced_until_, harm_told_until_;
    std::optional<Micros> first_sample_from_;
    std::optional<Judgement> spike_before_range_;
    bool is_troubled_in_range_ = false;
    std::uint64_t last_written_back_ = 0;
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
    WBT_TRY(placed, on_run_clock(options, reader.metadata()));
    ReportBuilder builder(reader.metadata(), placed);
    return builder.finish(reader.read([&](const Event& event) { builder.add(event); }));
}

}  // namespace wbt
