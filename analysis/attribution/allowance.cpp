#include "analysis/attribution/allowance.h"

#include <cmath>
#include <utility>

namespace wbt {
namespace {

// No volume is sold with less. A disk that pauses after less than this had nothing spent.
constexpr Usage lowest_cap{static_cast<double>(mib) / second, 50.0 / second};
// A guess from a sprint and a pause alone needs a cap that is common, or any stop after a small write fits.
constexpr Usage lowest_guessed_cap{4.0 * mib / second, 100.0 / second};
// Caps on both are set so that requests larger than about this meet the one on bytes.
constexpr double large_request = 32.0 * kib;

// A cycle is long enough that one request more or less hardly changes its rate.
constexpr Micros held_per_cycle = 200 * millisecond;
constexpr double requests_per_cycle = 8;
constexpr Micros held_per_sparse_cycle = 700 * millisecond;
constexpr Micros longest_hiccup = 50 * millisecond;
constexpr double rates_agree_within = 0.15;
// A burst is looked for this far back. One that lasts longer cannot be told from the disk's own speed.
constexpr Micros longest_burst = 3 * second;
// A smaller lead over a rate is jitter.
constexpr double shortest_burst = 50.0 * millisecond;
constexpr Micros quiet_period = 500 * millisecond;

// A freeze seldom begins just this soon after a quiet disk gets busy, and a cap's first pause does.
constexpr Micros longest_sprint = 150 * millisecond;
constexpr Usage smallest_sprint{512.0 * kib, 64}, smallest_double_sprint{40.0 * mib, 1024};
// Shorter holds are common on any disk.
constexpr Micros shortest_pause = 10 * millisecond;
// Limiters refill more often than this, so only a known rate can explain a longer pause.
constexpr Micros longest_refill = 2 * second;
// What an estimate of a pause or of a burst may be out by.
constexpr double estimate_margin = 1.5;

double micros_of(Span span) {
    return static_cast<double>(span.length());
}

bool agree(double rate, double other) {
    return std::abs(rate - other) <= rates_agree_within * other;
}

Currency likelier_currency(Usage spent) {
    return spent.bytes >= large_request * spent.requests ? &Usage::bytes : &Usage::requests;
}

}  // namespace

std::optional<Micros> Allowance::note(const Service& service) {
    const Span span = service.span;
    const Micros idle = std::max<Micros>(span.from - std::exchange(last_end_, service.end), 0);
    spending_.mark({span.from, total_, service.from_rest});
    cycle_.idle += idle;
    std::optional<Micros> changed;
    const auto revise = [&](std::optional<Micros> since) {
        if (since) changed = std::min(changed.value_or(*since), *since);
    };
    if (service.usage.requests == 0) {
        flush_held_at_ = service.held ? span.to : 0;
        return changed;
    }
    if (service.from_rest && idle >= span.length()) rested_ = service;

    const bool is_pause = service.held && span.length() >= shortest_pause;
    // No refill is larger than what could be saved up, so that was no cap.
    if (!is_pause && rush_ && total_.*rush_->currency - rush_->at_release > estimate_margin * rush_->sprint)
        revise(std::exchange(rush_, std::nullopt)->span.from);
    // Since it was last empty, the allowance cannot have grown by this much: the cap was raised, or never
    // was.
    if (!is_pause && currency_ &&
        total_.*currency_ - spent_when_bound_ >
            estimate_margin * rate_ * micros_of({bound_at_ - refill_, span.to})) {
        currency_ = nullptr;
        revise(bound_at_ - refill_);
    }
    if (is_pause) {
        rush_ = rush_into(span);
        revise(end_step(service));
    }
    if (service.held) {
        // Scattered holds do not add up to a cycle.
        if (cycle_.held * 4 < span.from - cycle_.first_hold) {
            cycle_.first_hold = span.from;
            cycle_.held = cycle_.longest_hold = 0;
        }
        cycle_.held += span.length();
        cycle_.longest_hold = std::max(cycle_.longest_hold, span.length());
        const bool few = total_.requests - cycle_.before.requests < requests_per_cycle;
        // A hiccup between two pauses is no release.
        if (cycle_.held >= (few ? held_per_sparse_cycle : held_per_cycle) &&
            span.length() >= std::min(cycle_.longest_hold / 2, longest_hiccup)) {
            revise(end_cycle(service));
            spending_.mark({.time = span.to, .before = total_, .exhausted = true});
            cycle_ = {span.to, total_};
        }
    }
    total_ = total_ + service.usage;
    return changed;
}

std::optional<Allowance::Rush> Allowance::sprint_into(Span pause, Micros length) const {
    const Span sprint{pause.from - length, pause.from};
    const Span run_up{sprint.from - quiet_period / 2, sprint.from};
    const Span calm{run_up.from - quiet_period / 2, run_up.from};
    if (spending_.marks().empty() || spending_.marks().front().time > calm.from) return std::nullopt;
    const Usage spent = spending_.within({sprint.from, pause.to}, total_);
    const Currency currency = likelier_currency(spent);
    const double usual = spending_.within(calm, total_).*currency;
    const double early = spending_.within(run_up, total_).*currency;
    const bool sudden = spent.*currency >= 2 * usual && early <= 2 * usual + spent.*currency / 3;
    const Usage least = length > longest_sprint ? smallest_double_sprint : smallest_sprint;
    if (!sudden || spent.*currency < least.*currency) return std::nullopt;
    return Rush{sprint, currency, spent.*currency, total_.*currency - spent.*currency, total_.*currency};
}

std::optional<Allowance::Rush> Allowance::rush_into(Span pause) const {
    std::optional<Rush> rush = rush_;
    if (!rush || pause.from - rush->span.to > 2 * longest_sprint) {
        rush = sprint_into(pause, longest_sprint);
        // A refill during the sprint makes it twice as long.
        if (!rush) rush = sprint_into(pause, 2 * longest_sprint);
        if (!rush) return std::nullopt;
    }
    // After a larger batch than the rush began with, its pace so far explains a longer pause.
    const double paid = rush->at_release - rush->at_start;
    const double unpaid = total_.*rush->currency - rush->at_release;
    if (pause.length() > longest_refill && micros_of(pause) * paid >= unpaid * micros_of(rush->span))
        return std::nullopt;
    rush->span.to = pause.to;
    rush->at_release = total_.*rush->currency;
    if (rush->at_release - rush->at_start < lowest_guessed_cap.*rush->currency * micros_of(rush->span))
        return std::nullopt;
    return rush;
}

// A limiter that lets a batch through and then waits for its bytes needs no whole cycles to show: nothing
// else makes a pause follow the size of the batch before it.
std::optional<Micros> Allowance::end_step(const Service& release) {
    const Span pause = release.span;
    const Micros running = pause.from - last_step_.end;
    const bool is_first = running > longest_sprint;
    const Span step{is_first ? pause.from : last_step_.span.to, pause.to};
    const double bytes = is_first ? spending_.within({pause.from - longest_sprint, pause.to}, total_).bytes
                                  : total_.bytes - last_step_.bytes_before_end;
    const bool all_held = pause.length() >= longest_hiccup && (is_first || 3 * running <= pause.length());
    const double rate = all_held ? bytes / micros_of(step) : 0;
    const Step last = std::exchange(last_step_, Step{step, release.end, total_.bytes, rate});
    const auto [shorter, longer] = std::minmax({step.length(), last.span.length()});
    if (is_first || rate < lowest_cap.bytes || !agree(rate, last.rate) || longer < 2 * shorter)
        return std::nullopt;
    return bind(&Usage::bytes, (rate + last.rate) / 2, release, last.span.from, shorter);
}

std::optional<Micros> Allowance::end_cycle(const Service& release) {
    const Span cycle{cycle_.from, release.span.to};
    const Micros running = cycle.length() - release.span.length();
    const bool had_work = cycle_.idle <= std::max(running / 2, cycle.length() / 20);
    if (!episode_ || !had_work || cycle_.held * 4 < cycle.length()) {
        episode_ = Episode{{cycle_.first_hold, release.span.from}};
        return std::nullopt;
    }
    const Usage spent = total_ - cycle_.before;
    const Usage rate = spent / micros_of(cycle);
    const Usage last = std::exchange(episode_->last_rate, rate);
    const auto agrees = [&](Currency currency) { return agree(last.*currency, rate.*currency); };
    Currency currency = likelier_currency(spent);
    const Currency other = currency == &Usage::bytes ? &Usage::requests : &Usage::bytes;
    if (!agrees(currency) && agrees(other)) currency = other;
    // One cycle will do for a start, if it belongs to a rush.
    const bool rushed = !currency_ && rush_ && rush_->span.from <= cycle.from;
    // Or the disk has twice paused, the second time for longer than it ran in between, and no longer than a
    // refill takes. The first pause began partway through a period, so it cannot have outlasted one.
    const bool paused_again = !currency_ && 2 * running <= release.span.length() &&
                              cycle.length() <= longest_refill &&
                              cycle.from - episode_->opening.to <= cycle.length();
    if (!agrees(currency) && !rushed && !paused_again) return std::nullopt;

    const double estimate = agrees(currency) ? (rate.*currency + last.*currency) / 2 : rate.*currency;
    // Many requests in a moment and then none for long: no slow disk works like that.
    const bool in_lumps = agrees(currency) && running * 3 <= release.span.length() && spent.requests >= 16;
    // A cap does not count flushes, so a disk whose flushes are slow too has turned slow.
    if (flush_held_at_ > episode_->opening.from || estimate < lowest_cap.*currency) return std::nullopt;
    const bool known = currency == currency_ && agree(estimate, rate_);
    if (!known && (in_lumps ? ran_freely_at(currency, estimate) : !is_cap(currency, estimate)))
        return std::nullopt;
    return bind(currency, estimate, release, episode_->opening.from, cycle.length());
}

std::optional<Micros> Allowance::bind(Currency currency, double rate, const Service& release, Micros since,
                                      Micros period) {
    const bool known = currency == currency_ && agree(rate, rate_);
    currency_ = currency;
    rate_ = known ? rate_ + (rate - rate_) / 4 : rate;
    bound_at_ = release.span.to;
    spent_when_bound_ = (total_ + release.usage).*currency;
    refill_ = std::min(period, longest_refill);
    return known ? std::nullopt : std::optional(since - longest_burst);
}

// A cap begins to bind because more is asked of the disk, which has just shown that it can do better. A disk
// that turns slow does so under the load that it had.
bool Allowance::is_cap(Currency currency, double rate) const {
    const Span opening = episode_->opening;
    const Micros earliest = std::max(opening.from - longest_burst, spending_.marks().front().time);
    bool load_rose = false;
    for (Micros to = opening.from; to - quiet_period >= earliest; to -= quiet_period / 2) {
        const double spent = spending_.within({to - quiet_period, to}, total_).*currency;
        load_rose |= spent * (1 + rates_agree_within) < rate * quiet_period;
    }
    const bool quick_at_rest = 3 * micros_of(rested_.span) * rate < rested_.usage.*currency;
    return load_rose && (quick_at_rest || lead_at(opening.to, currency, rate, true).micros >= shortest_burst);
}

// A steady load catches up after each stop of its disk, and its own rate then looks like a cap's.
bool Allowance::ran_freely_at(Currency currency, double rate) const {
    constexpr Micros window = 100 * millisecond;
    const Micros opened = episode_->opening.from;
    for (Micros to = opened; to > opened - second; to -= window) {
        const double ratio = spending_.within({to - window, to}, total_).*currency / (rate * window);
        if (ratio < 1 / estimate_margin || ratio > estimate_margin) return false;
    }
    return true;
}

// How far spending had run ahead of `rate`.
Allowance::Lead Allowance::lead_at(Micros time, Currency currency, double rate, bool from_rest) const {
    const auto& marks = spending_.marks();
    auto mark = std::ranges::upper_bound(marks, time, {}, &Spending::Mark::time);
    if (mark == marks.begin()) return {0, time};
    const double total = (--mark)->exhausted || mark->time < time
                             ? (mark + 1 == marks.end() ? total_ : mark[1].before).*currency
                             : mark->before.*currency;
    Lead lead{0, time - longest_sprint};
    for (; time - mark->time <= longest_burst; --mark) {
        const double micros = (total - mark->before.*currency) / rate - micros_of({mark->time, time});
        if (micros > lead.micros && (mark->from_rest || !from_rest)) lead = {micros, mark->time};
        if (mark->exhausted || mark == marks.begin()) break;
    }
    return lead;
}

Blame Allowance::explain(const Service& pause, double micros) const {
    Blame blame;
    if (currency_) {
        // Some limiters make a request wait for its own bytes, and others for those of the ones before.
        const Lead lead = lead_at(pause.span.from, currency_, rate_, false);
        const double due = std::max(lead.micros, pause.usage.*currency_ / rate_);
        const Debts spenders = spending_.spenders({lead.since, pause.span.from}, currency_);
        if (spenders.total() > 0)
            blame.add(spenders, (micros <= estimate_margin * due ? micros : due) / spenders.total());
        return blame;
    }
    const bool noted = pause.span.to <= last_end_;
    const std::optional<Rush> rush = noted ? rush_ : rush_into(pause.span);
    if (!rush || pause.span.from < rush->span.from || pause.span.to > rush->span.to) return blame;
    blame.add_inferred(spending_.spenders({rush->span.from, pause.span.from}, rush->currency), micros);
    return blame;
}

std::optional<Cap> Allowance::cap() const {
    if (!currency_) return std::nullopt;
    return currency_ == &Usage::bytes ? Cap{rate_ * second, 0} : Cap{0, rate_ * second};
}

}  // namespace wbt
