#include "analysis/report/incidents.h"

#include "analysis/report/parts.h"

namespace wbt {
namespace {

// An incident goes on across a calm second.
constexpr Micros longest_lull = 3 * second / 2;
// A shorter stretch with another explanation is part of the incident beside it, if that is larger.
constexpr double least_apart_ms = 1000;
// Past this many threads in all incidents, the milder incidents keep only a few.
constexpr std::size_t most_rows = 1 << 17, rows_of_a_mild_one = 16;

bool names_work(const Origin& origin) {
    return origin.cause != Cause::device && origin.cause != Cause::cpu &&
           origin.cause != Cause::unexplained && (origin.process || !origin.path.empty());
}

// The journal's writes name nobody. Each new file adds to them, so where thousands were written back they are
// put down to those who made the files.
Blame with_journal_shared(const Blame& culprits, const FileCounts& files) {
    constexpr double many_files = 1000;
    if (files.total() < many_files) return culprits;
    Blame shared(512);
    for (const Share& part : culprits.shares()) {
        const Origin& origin = *part.origin;
        if (origin.cause != Cause::journal || origin.process) {
            shared.add(part.origin, part.amount, part.bytes, part.kin());
            continue;
        }
        for (const Share& maker : files.shares()) {
            shared.add(share(Origin{origin.cause, origin.detail, maker.origin->process, maker.origin->path,
                                    true, nullptr, maker.origin->task}),
                       part.amount * maker.amount / files.total());
        }
    }
    return shared;
}

// The sum keeps the words of the largest part that has any.
void add_throttle(std::optional<Throttle>& sum, const std::optional<Throttle>& more) {
    if (!more) return;
    const double ms = more->ms + (sum ? sum->ms : 0);
    if (!sum || sum->kind.empty() || (!more->kind.empty() && more->ms > sum->ms)) sum = more;
    sum->ms = ms;
}

void name_culprit(Interval& interval, const std::vector<Part>& culprits) {
    const PerCause<double> by_cause = sum_by_cause(culprits);
    const double whole_ms = total_ms(culprits);
    if (whole_ms <= 0) return;
    const Cause top = largest_first(by_cause)[0];
    interval.culprit = *std::ranges::find(culprits, top, [](const Part& part) { return part.origin->cause; });
    interval.culprit_share = by_cause[top] / whole_ms;
    interval.culprit_alone_share = interval.culprit->ms / whole_ms;
}

}  // namespace

void IncidentTracker::Stretch::add(Span more, const Judgement& judgement) {
    span.to = more.to;
    has_load |= judgement.has_load;
    harm_ms += judgement.harm_ms;
    longest_hold_ms = std::max(longest_hold_ms, judgement.longest_hold_ms);
    // While nothing completes, something is taking at least that long.
    const double stood_ms =
        judgement.is_silent ? judgement.harm_ms : std::min(judgement.blocked_ms, to_ms(more.length()));
    silent_ms = stood_ms > 0 ? silent_ms + stood_ms : 0;
    worst_ms = std::max({worst_ms, judgement.worst_ms, silent_ms});
    culprits.add(judgement.culprits);
    files.add(judgement.files);
    strain.merge(judgement.strain);
    add_throttle(throttle, judgement.throttle);
    for (const HeldUp& thread : judgement.held_up) held_up.add(thread);
    for (const HeldUp& thread : judgement.waited) waited.add(thread);
}

void IncidentTracker::Stretch::absorb(const Stretch& other) {
    span = {std::min(span.from, other.span.from), std::max(span.to, other.span.to)};
    has_load |= other.has_load;
    harm_ms += other.harm_ms;
    longest_hold_ms = std::max(longest_hold_ms, other.longest_hold_ms);
    worst_ms = std::max(worst_ms, other.worst_ms);
    add_throttle(throttle, other.throttle);
    strain.merge(other.strain);
    if (storage == false && other.storage != false) return;
    culprits.add(other.culprits);
    files.add(other.files);
    held_up.add(other.held_up);
    waited.add(other.waited);
}

// A job that is held up counts with all its waiting, also in calls and seconds that do not stand out.
std::vector<HeldUp> IncidentTracker::Stretch::rows() const {
    const auto job_of = [](const HeldUp& thread) {
        return job_hash(*thread.site->process, thread.site->task);
    };
    std::set<std::uint64_t> jobs;
    for (const auto& [tid, thread] : held_up) jobs.insert(job_of(thread));
    HeldUpRows all = held_up;
    for (const auto& [tid, thread] : waited) {
        if (all.contains(tid) || (thread.ms >= noticeable_ms && jobs.contains(job_of(thread))))
            all.add(thread);
    }
    std::vector<HeldUp> rows;
    for (const auto& [tid, thread] : all) {
        if (thread.ms >= 1) rows.push_back(thread);
    }
    std::ranges::sort(rows, {}, [](const HeldUp& thread) { return std::pair(-thread.ms, thread.site->tid); });
    return rows;
}

bool IncidentTracker::is_incident(const Stretch& stretch) const {
    // Logs alone give no verdict that a slight spike could make wrong.
    if (!traced_) return true;
    // Short waits for a CPU add up to much on any busy machine.
    if (stretch.storage == false && !stretch.has_load) return stretch.longest_hold_ms >= least_harm_ms;
    double by_work = 0;
    for (const Share& share : stretch.culprits.shares())
        by_work += names_work(*share.origin) && (!share.own || share.sibling) ? share.amount : 0;
    return stretch.harm_ms >= least_harm_ms ||
           stretch.longest_hold_ms >=
               (by_work > stretch.culprits.total() / 2 ? beyond_doubt_ms : least_harm_ms);
}

void IncidentTracker::add(Span span, Judgement judgement, Interval& interval) {
    const auto lead_in = std::exchange(lead_in_, std::nullopt);
    const auto is_over_by = [&](Micros time) {
        return !open_.empty() && time - open_.back().span.to > (is_incident(open_.back()) ? longest_lull : 0);
    };
    if (is_over_by(judgement.stands_out ? span.from : span.to)) close_all();
    if (!judgement.stands_out) {
        if (judgement.leads_in) lead_in_.emplace(span, std::move(judgement));
        return;
    }
    if (open_.empty() || open_.back().storage != judgement.storage) {
        if (open_.size() == 2) settle_oldest();
        if (open_.empty() || open_.back().storage != judgement.storage)
            open_.push_back({span, judgement.storage});
    }
    Stretch& stretch = open_.back();
    if (lead_in && lead_in->second.storage == judgement.storage) {
        stretch.span.from = std::min(stretch.span.from, lead_in->first.from);
        stretch.add(lead_in->first, lead_in->second);
        if (!marked_.empty()) marked_.back().spike = true;
    }
    stretch.add(span, judgement);

    interval.spike = true;
    interval.partly_seen |= !judgement.storage;
    name_culprit(interval, culprits_of(judgement.culprits));
    if (interval.culprit || judgement.storage != true) return;
    name_culprit(interval, culprits_of(stretch.culprits));
    if (interval.culprit) interval.culprit->inferred = true;
}

bool IncidentTracker::is_in_incident() const {
    return std::ranges::any_of(open_, [&](const Stretch& each) { return is_incident(each); });
}

void IncidentTracker::settle_oldest() {
    const auto is_minor = [&](const Stretch& one, const Stretch& other) {
        // A stall can set off a longer pile-up, which must not clear it.
        if (one.storage == true && other.storage != true && is_incident(one)) return false;
        return one.harm_ms < least_apart_ms && one.harm_ms <= other.harm_ms;
    };
    if (open_.size() > 1 && is_minor(open_[1], open_[0])) std::swap(open_[0], open_[1]);
    if (open_.size() > 1 && is_minor(open_[0], open_[1])) {
        open_[1].absorb(open_[0]);
    } else {
        keep(open_[0]);
    }
    open_.pop_front();
}

void IncidentTracker::close_all() {
    while (!open_.empty()) settle_oldest();
}

void IncidentTracker::keep(const Stretch& stretch) {
    if (!is_incident(stretch)) return mark(stretch.span, nullptr);
    Incident incident{to_seconds(stretch.span.from - start_),
                      to_seconds(stretch.span.to - start_),
                      stretch.worst_ms,
                      traced_ ? stretch.storage : std::nullopt,
                      culprits_of(with_journal_shared(stretch.culprits, stretch.files)),
                      stretch.rows()};
    incident.throttle = stretch.throttle;
    stretch.strain.describe(incident);
    mark(stretch.span, &incident);

    ++count_;
    if (!keeps_) return;
    rows_ += incident.held_up.size();
    incidents_.push_back(std::move(incident));
    if (incidents_.size() < 2 * most_kept && rows_ < 2 * most_rows) return;
    // What storage explains decides the outcome, so it goes last.
    std::ranges::stable_sort(incidents_, std::greater{}, [](const Incident& each) {
        return std::pair(each.storage == true, each.worst_ms);
    });
    incidents_.resize(std::min(incidents_.size(), most_kept));
    rows_ = 0;
    for (Incident& each : incidents_) {
        if (rows_ + each.held_up.size() > most_rows && each.held_up.size() > rows_of_a_mild_one)
            each.held_up = {each.held_up.begin(), each.held_up.begin() + rows_of_a_mild_one};
        rows_ += each.held_up.size();
    }
}

void IncidentTracker::mark(Span span, const Incident* incident) {
    const double from_s = to_seconds(span.from - start_), to_s = to_seconds(span.to - start_);
    for (auto each = marked_.rbegin(); each != marked_.rend() && each->end_s > from_s; ++each) {
        Interval& interval = *each;
        if (interval.start_s >= to_s || !interval.spike) continue;
        interval.spike = incident != nullptr;
        interval.partly_seen |= incident != nullptr && !incident->storage;
        if (incident == nullptr || incident->culprits.empty()) {
            interval.culprit.reset();
        } else if (!interval.culprit) {
            name_culprit(interval, incident->culprits);
            if (interval.culprit) interval.culprit->inferred = true;
        }
    }
}

void IncidentTracker::finish(Report& report) {
    close_all();
    std::ranges::sort(incidents_, {}, &Incident::start_s);
    report.incidents = std::move(incidents_);
    report.incident_count = count_;
}

}  // namespace wbt
