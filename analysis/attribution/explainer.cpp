#include "analysis/attribution/explainer.h"

#include <cmath>
#include <utility>

namespace wbt {
namespace {

constexpr int longest_chain = 64;
// Bounds the work for one wait, whatever a made-up trace holds.
constexpr int most_steps = 20000;
constexpr std::size_t most_waits_of_thread = 8192;

// A completion takes a moment to reach its waiter, often by way of a worker.
constexpr Micros completion_delay = millisecond;
constexpr Micros limited_completion_delay = 25 * millisecond;
// Throttling lasts as long as dirty pages do, and the flusher's bursts are this far apart.
constexpr Micros throttle_lookback = 500 * millisecond;
// The holder of a log's lock runs between its sleeps, and a waiter needs a CPU before its wait is seen to
// end.
constexpr Micros hold_slack = second;

// No request that takes less than this changes what an earlier wait was told of the disk.
constexpr Micros unsettled = 45 * millisecond;
// With this many tasks waiting at once, over about this long, their blame is found together.
constexpr double crowd = 16, crowd_memory = 100 * millisecond;
// Each of a crowd is told of only about this many origins, and of the rest by directory.
constexpr std::size_t few_origins = 8;
// The flusher writes at least this much while it keeps up with throttled writers. A flush must be larger
// still to have filled the dirty limit, which a committer's never is.
constexpr double least_writeback_bytes = mib, least_flush_bytes = 4 * mib;

bool waits_for_slot(WaitKind kind) {
    return kind == WaitKind::request_slot || kind == WaitKind::writeback_throttling;
}

double length_of(Span span) {
    return static_cast<double>(span.length());
}

}  // namespace

void Explainer::add(const Request& request) {
    disks_.add(request);
    now_ = request.time;
    if (request.in_device > unsettled) shared_.forget_after(request.time - request.in_device);
}

void Explainer::remember(std::uint32_t tid, const Wait& wait) {
    now_ = std::max(now_, wait.span.to);
    if (waits_for_slot(wait.kind) && wait.woken < wait.span.to) slots_unused_.add({wait.woken, wait.span.to});
    if (traits_of(wait.kind).on == WaitOn::freeze && !wait.unfinished && wait.woken > freeze_.time &&
        freezer_of(wait))
        freeze_.thawed = std::min(freeze_.thawed, wait.woken);
    std::deque<Wait>& waits = history_[tid];
    // A sighting gives way to the next one, and then to the whole sleep.
    while (!waits.empty() && waits.back().unfinished) waits.pop_back();
    const Micros free_from = waits.empty() ? wait.span.from : std::max(wait.span.from, waits.back().span.to);
    if (free_from >= wait.span.to) return;
    waits.push_back(wait);
    waits.back().span.from = free_from;
    if (waits.size() > most_waits_of_thread) waits.pop_front();
}

void Explainer::note_loss(Span span) {
    disks_.note_loss();
    losses_.add(span);
}

void Explainer::note_freeze(const SiteRef& site, Micros time, bool inferred) {
    freeze_ = {.site = site, .time = time, .inferred = inferred};
}

const Site* Explainer::freezer_of(const Wait& wait) const {
    const bool holds =
        freeze_.site && (freeze_.site->disks & wait.disks) != 0 && wait.span.from <= freeze_.thawed;
    return holds ? freeze_.site.get() : nullptr;
}

void Explainer::forget_before(Micros time, Micros now) {
    recent_waiting_ *= std::exp(-length_of({std::exchange(faded_at_, now), now}) / crowd_memory);
    now_ = now;
    // A wait for the log is seen only as it ends. It may reach back as far as the holders were mostly asleep.
    if (const auto holds = history_.find(log_writer); holds != history_.end()) {
        Micros slack = hold_slack;
        for (auto sleep = holds->second.rbegin();
             sleep != holds->second.rend() && (slack -= now - sleep->span.to) > 0; ++sleep) {
            slack = std::min(slack + sleep->span.length(), hold_slack);
            now = sleep->span.from;
        }
        time = std::min(time, now - hold_slack);
    }
    disks_.forget_before(time);
    losses_.forget_before(time);
    slots_unused_.forget_before(time);
    shared_.forget_before(time);
    for (auto& [tid, waits] : history_) {
        while (!waits.empty() && waits.front().span.to < time) waits.pop_front();
    }
    std::erase_if(history_, [](const auto& entry) { return entry.second.empty(); });
}

void Explainer::explain(const Wait& wait, Span part, Blame& blame) {
    steps_left_ = most_steps;
    // A missing completion leaves its time to the next request, and a missing sleep breaks a chain.
    // Neither can be confined to the moment of the loss, so the whole wait is in doubt.
    if (losses_.touches(wait.span))
        return blame.add(named(Cause::unexplained, Detail::lost_events), length_of(part));
    recent_waiting_ += std::min(length_of(part), crowd_memory);
    explain_seen(wait, part, blame, 0);
}

void Explainer::explain_running(Span call, Micros micros, Blame& blame) {
    blame.add(losses_.touches(call) ? named(Cause::unexplained, Detail::lost_events)
                                    : named(Cause::cpu, Detail::running),
              static_cast<double>(micros));
}

void Explainer::explain_seen(const Wait& wait, Span part, Blame& blame, int depth) {
    const Span asleep = part.within({wait.span.from, wait.woken});
    const Span runnable = part.within({wait.woken, wait.span.to});
    if (!asleep.empty()) explain_asleep(wait, asleep, blame, depth);
    if (!runnable.empty()) blame.add(named(Cause::cpu, Detail::run_queue), length_of(runnable));
}

void Explainer::explain_asleep(const Wait& wait, Span part, Blame& blame, int depth) {
    const WaitTraits& kind = traits_of(wait.kind);
    switch (kind.on) {
        case WaitOn::own_io:
        case WaitOn::disk:
        case WaitOn::log:
            return explain_by_disk(wait, part, blame);
        case WaitOn::dirty_pages:
            return explain_dirty_throttle(wait, part, blame);
        case WaitOn::fixed: {
            const std::string cgroup = kind.cause == Cause::io_limit ? wait.site->process->cgroup : "";
            return blame.add(named(kind.cause, kind.detail, nullptr, cgroup), length_of(part));
        }
        case WaitOn::lock:
            if (depth == 0 && is_crowded() && !wait.unfinished && !wait.site->path.empty())
                return follow_queue(wait, part, blame);
            [[fallthrough]];
        default:
            return follow(wait, part, blame, depth);
    }
}

bool Explainer::is_crowded() const {
    return recent_waiting_ > crowd * crowd_memory;
}

// Each waiter is woken by the one before it, so the chain back to the holder is as long as the queue.
void Explainer::follow_queue(const Wait& wait, Span part, Blame& blame) {
    const std::uint64_t lock =
        std::hash<std::string>{}(wait.site->path) + static_cast<std::uint64_t>(wait.kind);
    const auto explain = [&](Span span, Blame& found) {
        steps_left_ = most_steps;
        follow(wait, span, found, 0);
    };
    shared_.add({lock, explain, true}, part, INT64_MAX, blame);
}

double Explainer::find_served(std::size_t disk, Span span) {
    served_.clear();
    if (!is_crowded()) return static_cast<double>(disks_.served(disk, span, served_));
    shared_.add({disk, [this, disk](Span part, Blame& found) { disks_.served(disk, part, found); }}, span,
                now_ - unsettled, served_);
    const double busy = served_.total();
    if (served_.shares().size() > few_origins) served_.fold_below(busy / (2 * few_origins));
    return std::max(length_of(span) - busy, 0.0);
}

std::uint32_t Explainer::awaited_thread(const Wait& wait) const {
    if (traits_of(wait.kind).on == WaitOn::freeze) {
        const Site* freezer = freezer_of(wait);
        return freezer ? freezer->tid : 0;
    }
    return wait.waker_tid == wait.site->tid ? 0 : wait.waker_tid;
}

// Rule 6: while the awaited task was itself waiting, its cause is ours.
void Explainer::follow(const Wait& wait, Span part, Blame& blame, int depth) {
    Micros done = part.from;
    const auto awaited = history_.find(awaited_thread(wait));
    if (awaited != history_.end()) {
        const std::deque<Wait>& waits = awaited->second;
        auto theirs =
            std::ranges::upper_bound(waits, part.from, {}, [](const Wait& each) { return each.span.to; });
        for (; theirs != waits.end() && theirs->span.from < part.to; ++theirs) {
            if (depth >= longest_chain || --steps_left_ < 0) {
                return blame.add(named(Cause::unexplained, Detail::long_chain), length_of({done, part.to}));
            }
            // Until it first writes, the journal's thread is not known to belong to any disk.
            Wait next = *theirs;
            if (next.disks == 0) next.disks = wait.disks;
            // An interrupt wakes its task from within a bystander, which may be busy on another disk.
            if (traits_of(wait.kind).on != WaitOn::lock && (next.disks & wait.disks) == 0) continue;
            const Span overlap = next.span.within(part);
            if (overlap.from > done) explain_gap(wait, {done, overlap.from}, blame);
            explain_seen(next, overlap, blame, depth + 1);
            done = overlap.to;
        }
    }
    if (done < part.to) explain_gap(wait, {done, part.to}, blame);
}

// Time in which the awaited task was not seen to wait.
void Explainer::explain_gap(const Wait& wait, Span gap, Blame& blame) {
    const WaitTraits& kind = traits_of(wait.kind);
    if (kind.on == WaitOn::task_or_disk ||
        (kind.on == WaitOn::journal && gap.length() > 2 * completion_delay)) {
        return explain_by_disk(wait, gap, blame);
    }
    if (kind.on == WaitOn::freeze) {
        const Site* freezer = freezer_of(wait);
        return blame.add(
            freezer ? named(kind.cause, kind.detail, freezer->process, {}, freeze_.inferred, freezer->task)
                    : named(kind.cause, kind.detail),
            length_of(gap));
    }
    if (kind.on != WaitOn::lock) return blame.add(named(kind.cause, kind.detail), length_of(gap));
    // Until it is released, we know neither the holder nor what holds the holder up.
    if (wait.unfinished) return blame.add(named(Cause::unexplained, Detail::lock_still_held), length_of(gap));
    // Whoever released the lock held it last, though maybe not all along.
    blame.add(
        named(kind.cause, kind.detail, wait.waker, wait.site->path, wait.waker != nullptr, wait.waker_task),
        length_of(gap));
}

// A throttled bio is invisible until the limit releases it, so the limit shows only in how a wait ends.
const LimitedBio* Explainer::limit_that_ended(const Wait& wait, Micros slack) const {
    const Site& site = *wait.site;
    const bool reading = site.call == CallName::read || wait.kind == WaitKind::read;
    const std::deque<LimitedBio>& limited = disks_.limited();
    auto bio = std::ranges::upper_bound(limited, wait.woken, {}, &LimitedBio::completed);
    for (int looked = 0; bio != limited.begin() && looked < 256; ++looked) {
        if ((--bio)->completed < wait.woken - slack) break;
        if ((bio->disks & wait.disks) == 0 || bio->is_read != reading) continue;
        const Origin& origin = *bio->origin;
        const bool ours = site.process->cgroup == bio->limit->path ||
                          (!site.path.empty() && site.path == origin.path) ||
                          is_same_process(origin.process, *site.owner());
        // The journal and the flusher's callers wait for everybody's pages.
        const bool for_all = (site.call == CallName::none && wait.kind == WaitKind::page_writeback) ||
                             wait.kind == WaitKind::sync_work ||
                             (site.path.empty() && wait.kind == WaitKind::ordered_extent);
        if (ours || for_all) return &*bio;
    }
    return nullptr;
}

void Explainer::explain_by_disk(const Wait& wait, Span part, Blame& blame) {
    const WaitTraits& kind = traits_of(wait.kind);
    if (const LimitedBio* bio =
            disks_.limited().empty() ? nullptr : limit_that_ended(wait, limited_completion_delay)) {
        const Micros released = std::clamp(bio->released, part.from, part.to);
        blame.add(bio->limit, length_of({part.from, released}));
        part.from = released;
        if (part.empty()) return;
    }
    const auto disk = disks_.bottleneck(wait.disks, part);
    if (!disk) return blame.add(named(Cause::unexplained, Detail::unknown_disk), length_of(part));
    double idle = find_served(*disk, part);

    // What its own request would have taken on an idle disk is its own, whatever else was served
    // meanwhile: a disk may serve many requests at once.
    const double whole = length_of({wait.span.from, wait.woken});
    const auto is_own = [&](const Origin& origin) {
        if (origin.cause == Cause::journal) return origin.detail == Detail::commit;
        const Kin kin = kin_of(*wait.site, origin);
        return kin.own && !kin.sibling;
    };
    double others = 0;
    for (const Share& share : served_.shares()) others += is_own(*share.origin) ? 0 : share.amount;
    double excused = 0;
    if (others > 0 && (kind.on == WaitOn::own_io || kind.on == WaitOn::log)) {
        const double unloaded =
            disks_.speed(*disk).unloaded(wait.kind == WaitKind::read ? Operation::read : Operation::write);
        excused =
            std::clamp(std::min(unloaded / whole, 1.0) * length_of(part) - (length_of(part) - idle - others),
                       0.0, others);
    }
    for (const Share& share : served_.shares()) {
        const Origin& origin = *share.origin;
        const double micros = is_own(origin) ? share.amount : share.amount * (1 - excused / others);
        const bool frees_log =
            kind.detail == Detail::log_space && origin.cause == Cause::journal && origin.path.empty();
        blame.add(frees_log ? named(Cause::journal, Detail::log_space) : share.origin, micros, share.bytes);
    }

    // The disk runs dry while the tasks that hold its slots cannot run.
    if (waits_for_slot(wait.kind) && idle > completion_delay) {
        const double starved = std::min(idle, static_cast<double>(slots_unused_.length_within(part)));
        blame.add(named(Cause::cpu, Detail::run_queue, nullptr, {}, true), starved);
        idle -= starved;
    }
    // A little idle time is the I/O path's own; the journal's workers can take longer.
    const bool in_journal = kind.cause == Cause::journal && !wait.unfinished;
    if (in_journal ? idle > 50.0 * millisecond + length_of(part) / 2
                   : idle > completion_delay + length_of(part) / 10) {
        blame.add(named(Cause::unexplained, Detail::disk_idle), std::exchange(idle, 0));
    }
    if (idle + excused > 0) blame.add(own_work(wait), idle + excused);
}

// The pause is the kernel's, and those who dirtied the files that it is writing brought it about.
void Explainer::explain_dirty_throttle(const Wait& wait, Span part, Blame& blame) {
    if (const LimitedBio* bio = limit_that_ended(wait, throttle_lookback))
        return blame.add(bio->limit, length_of(part));
    double rest = length_of(part);
    Debts dirtiers;
    if (const auto disk = disks_.bottleneck(wait.disks, part)) {
        find_served(*disk, part);
        for (const Share& share : served_.shares()) {
            if (share.origin->cause != Cause::device) continue;
            blame.add(share.origin, share.amount);
            rest -= share.amount;
        }
        find_served(*disk, {part.from - throttle_lookback, part.to});
        const auto add_dirtiers = [&](Cause cause, double least_bytes) {
            for (const Share& share : served_.shares()) {
                const Origin& origin = *share.origin;
                if (origin.cause != cause || origin.path.empty() || share.bytes.moved() < least_bytes)
                    continue;
                dirtiers.add(
                    named(Cause::kernel_writeback, Detail::dirty_throttle, origin.process, origin.path,
                          origin.inferred || cause != Cause::kernel_writeback, origin.task),
                    share.bytes.moved());
            }
        };
        add_dirtiers(Cause::kernel_writeback, 0);
        if (dirtiers.total() < least_writeback_bytes) add_dirtiers(Cause::app_flush, least_flush_bytes);
    }
    if (dirtiers.total() > 0) return blame.add(dirtiers, rest / dirtiers.total());
    // Nothing was written, so the limit may be another disk's doing, or the cgroup's.
    blame.add(named(Cause::kernel_writeback, Detail::dirty_throttle, nullptr, {}, true), rest);
}

const OriginRef& Explainer::own_work(const Wait& wait) {
    const Site& site = *wait.site;
    const WaitTraits& kind = traits_of(wait.kind);
    if (kind.cause == Cause::journal) return named(kind.cause, kind.detail);
    if (wait.kind == WaitKind::journal_write || wait.kind == WaitKind::metadata_buffer)
        return named(Cause::journal, Detail::commit);
    if (site.call == CallName::none) return named(Cause::journal, Detail::commit);
    const auto own = [&](Cause cause, Detail detail) -> const OriginRef& {
        const bool for_client = site.task && site.task->client;
        return named(cause, detail, site.owner(), site.path, false,
                     for_client ? as_client(*site.task) : site.task);
    };
    if (wait.kind == WaitKind::discard) return own(Cause::other_io, Detail::discard);
    if (wait.kind == WaitKind::read || site.call == CallName::read) return own(Cause::other_io, Detail::read);
    if (is_sync_call(site.call)) return own(Cause::app_flush, detail_of(site.call));
    if (wait.kind == WaitKind::direct_io) return own(Cause::other_io, Detail::direct_write);
    // Else it is the work that the disk did most of, or nothing that we know.
    const auto& shares = served_.shares();
    if (shares.empty()) return named(Cause::unexplained, Detail::disk_idle);
    return std::ranges::max_element(shares, {}, &Share::amount)->origin;
}

const OriginRef& Explainer::named(Cause cause, Detail detail, const ProcessRef& process,
                                  const std::string& path, bool inferred, const TaskRef& task) {
    constexpr std::size_t most_origins = 4096;
    const std::uint64_t names = (path.empty() ? 0 : std::hash<std::string>{}(path)) * 31 +
                                (process ? process->key : 0) + (task ? task->key : 0);
    const std::uint64_t key = names * 8209 + static_cast<std::uint64_t>(detail) * 32 +
                              static_cast<std::uint64_t>(cause) * 2 + inferred;
    if (const auto known = origins_.find(key); known != origins_.end()) return known->second;
    if (origins_.size() >= most_origins) origins_.clear();
    return origins_[key] = share(Origin{cause, detail, process, path, inferred, nullptr, task});
}

}  // namespace wbt
