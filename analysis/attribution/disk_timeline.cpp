#include "analysis/attribution/disk_timeline.h"

#include <tuple>
#include <utility>

namespace wbt {
namespace {

// Disks are noisy: only time well beyond the expected is the device's fault.
constexpr double tolerated_slowdown = 8;
constexpr double tolerated_discard = 500.0 * millisecond;
constexpr double tolerated_delay = 10.0 * millisecond;
// A large batch, or a speed learnt under a cap, must not excuse a stop of seconds.
constexpr double tolerated_stop = 1200.0 * millisecond;
// How long a flush takes depends on how much the cache has written out by itself, which we cannot see.
constexpr double tolerated_flush_micros_per_byte = static_cast<double>(second) / (200 * mib);
// While the disk is known to have turned slow, less is put down to noise.
constexpr double tolerated_while_slow = 1.5;
// Work from before the trace may have spent an allowance, which comes back about once a second, and may have
// filled the cache, which takes seconds to flush.
constexpr Micros longest_pause_in_backlog = 1500 * millisecond;
constexpr Micros longest_flush_of_backlog = 10 * second;
// A cap that bound this recently explains slow requests better than a slowdown does.
constexpr Micros cap_still_binds = second;
constexpr std::size_t most_pauses = 64;

// Neighbouring slices of one origin are joined up to this length, and over gaps up to that one.
constexpr Micros longest_joined_slice = 2 * millisecond;
constexpr Micros negligible_gap = 50;
constexpr std::size_t most_slices = 1 << 18;
constexpr std::size_t largest_batch = 4096;

bool is_backlog(const Request& request) {
    return request.origin->detail == Detail::before_trace;
}

bool moves_data(Operation operation) {
    return operation == Operation::write || operation == Operation::read;
}

}  // namespace

DiskTimeline::DiskTimeline(const Disk& disk, Micros start)
    : has_write_cache_(disk.write_cache),
      device_(share(Origin{Cause::device, Detail::slow, nullptr, "/dev/" + disk.name})),
      before_trace_(share(Origin{Cause::unexplained, Detail::before_trace})),
      unknown_cache_(before_trace_),
      start_(start),
      end_(start) {}

void DiskTimeline::add(const Request& request) {
    if (request.unfinished) return sight(request);
    if (request.counted > 0) return count(request);
    // The kernel may not know when it was issued.
    if (is_backlog(request) && request.in_device == 0 && request.time > start_) {
        Request dated = request;
        dated.in_device = request.time - start_;
        return add(dated);
    }
    if (!joins_batch(request)) close_batch();
    enlist(batch_, request, cache_);
    if (moves_data(request.operation)) allowance_.spend(request.time, request.origin, request.bytes);
    if (is_backlog(request)) {
        backlog_until_ = request.time;
        if (!unknown_cache_ && request.operation == Operation::write) unknown_cache_ = before_trace_;
    }
    note_in_cache(request);
}

// It takes no time here, since the requests around it are not known. But it loads the disk, and its cache.
void DiskTimeline::count(const Request& request) {
    if (request.operation == Operation::flush) cache_.flush(request.time - request.in_device);
    note_in_cache(request);
    if (!moves_data(request.operation)) return;
    const Usage usage{static_cast<double>(request.bytes), static_cast<double>(request.requests())};
    allowance_.spend_untimed(request.time, request.origin, usage);
    slowdown_.add_untimed(usage);
}

void DiskTimeline::note_in_cache(const Request& request) {
    if (request.operation == Operation::flush) {
        if (request.time - request.in_device >= start_) unknown_cache_ = nullptr;
    } else if (request.operation == Operation::write && has_write_cache_ && !request.fua && !request.failed) {
        cache_.add(request.time - request.in_device, request.origin, request.bytes);
    }
}

// Of one moment's sightings a flush matters most, since it holds up what was issued after it; then the
// oldest.
void DiskTimeline::sight(const Request& request) {
    const auto rank = [](const Request& each) {
        return std::tuple(each.time, each.operation == Operation::flush, each.in_device,
                          each.origin->cause != Cause::unexplained);
    };
    if (!unfinished_ || rank(request) > rank(*unfinished_)) unfinished_ = request;
}

void DiskTimeline::note_loss() {
    unknown_cache_ = share(Origin{Cause::unexplained, Detail::lost_events});
}

bool DiskTimeline::joins_batch(const Request& request) const {
    if (batch_.members.empty() || batch_.members.size() >= largest_batch) return false;
    const Micros service = batch_.first_completion - std::max(batch_.first_issue, end_);
    return request.time - request.in_device <= batch_.first_completion &&
           request.time - batch_.first_completion <= service / 10;
}

void DiskTimeline::enlist(Batch& batch, const Request& request, WriteCache& cache) const {
    const Micros issued = request.time - request.in_device;
    if (batch.members.empty()) {
        batch.first_issue = batch.last_issue = issued;
        batch.first_completion = request.time;
        batch.flush_issue.reset();
        batch.unknown_cache = nullptr;
        batch.amid_backlog = backlog_until_ && (issued <= *backlog_until_ || is_backlog(request));
        batch.expected = 0;
    }
    batch.first_issue = std::min(batch.first_issue, issued);
    batch.last_issue = std::max(batch.last_issue, issued);
    batch.end = request.time;

    Member& member = batch.members.emplace_back(
        Member{request.operation, request.bytes, request.origin, {issued, request.time}, request.fua});
    if (request.operation == Operation::flush) {
        batch.flush_issue = batch.flush_issue.value_or(issued);
        member.debts = cache.flush(issued);
        member.bytes = static_cast<std::uint64_t>(std::min(member.debts->total(), 0x1p60));
        if (unknown_cache_) batch.unknown_cache = unknown_cache_;
        if (unknown_cache_ && unknown_cache_->detail == Detail::lost_events) {
            member.debts->clear();
            member.debts->add(unknown_cache_, 1);
        }
    }
    member.expected = speed_.expected(member.operation, member.bytes);
    batch.expected += member.expected;
}

void DiskTimeline::settle(Micros time) {
    if (batch_.first_completion <= time) close_batch();
}

// Takes back the time in which the batch's oldest request was in the disk, and the disk was idle or
// only passed later requests through. A flush yields to no later request at all.
Micros DiskTimeline::reclaim_passed_time(std::vector<std::size_t>& reclaimed) {
    const Micros issued = batch_.first_issue;
    if (reclaimable_until_ <= issued && !batch_.flush_issue) return 0;
    Micros total = 0;
    for (std::size_t at = slices_.size(); at-- > 0 && slices_[at].span.to > issued;) {
        Slice& slice = slices_[at];
        const bool overtook =
            slice.last_issue > (slice.passed ? issued : batch_.flush_issue.value_or(batch_.end));
        if (!slice.idle() && !overtook) continue;
        if (slice.span.from >= issued) {
            total += slice.span.length();
            reclaimed.push_back(at);
            continue;
        }
        const Span tail{issued, std::exchange(slice.span.to, issued)};
        total += tail.length();
        slices_.insert(slices_.begin() + static_cast<std::ptrdiff_t>(at) + 1, Slice{tail});
        for (std::size_t& index : reclaimed) ++index;
        reclaimed.push_back(at + 1);
        break;
    }
    reclaimable_until_ = std::min(reclaimable_until_, issued);
    return total;
}

Allowance::Service DiskTimeline::service_of(const Batch& batch, Micros micros) const {
    Allowance::Service service{
        .span = {std::min(batch.end - micros, batch.first_completion), batch.first_completion},
        .end = batch.end,
        .from_rest = batch.first_issue >= end_};
    double brisk = 0;
    for (const Member& member : batch.members) {
        // A flush that only follows the first completion is no reason for the wait before it.
        if (!member.debts || &member == batch.members.data())
            brisk += speed_.brisk(member.operation, member.bytes);
        if (moves_data(member.operation))
            service.usage = service.usage + Usage{static_cast<double>(member.bytes), 1};
    }
    service.held = Speed::is_held(static_cast<double>(micros), brisk);
    return service;
}

DiskTimeline::Division DiskTimeline::divide(const Batch& batch, double micros) const {
    double usual = batch.expected;
    double allowed = tolerated_delay;
    bool predictable = true;
    for (const Member& member : batch.members) {
        allowed += tolerated_slowdown * member.expected + 2 * speed_.unloaded(member.operation);
        if (member.debts) allowed += static_cast<double>(member.bytes) * tolerated_flush_micros_per_byte;
        // No size says how long a discard should take, nor an operation that we do not know.
        if (member.operation >= Operation::discard) {
            allowed += tolerated_discard;
            predictable = false;
        }
        if (slowdown_.holds()) usual = std::max(usual, speed_.unloaded(member.operation, member.bytes));
    }
    if (predictable && !batch.flush_issue) allowed = std::min(allowed, 2 * usual + tolerated_stop);
    if (slowdown_.holds() && predictable) allowed = tolerated_while_slow * usual;
    const double explained = micros > allowed ? std::min(usual, micros) : micros;
    Division division{.excess = micros - explained};
    for (const Member& member : batch.members) {
        const double own = explained * member.expected / batch.expected;
        const double debt = member.debts ? member.debts->total() : 0;
        // Even an empty cache takes a while to flush, and that much is the asker's.
        const double for_debts = debt > 0 ? std::max(own - speed_.unloaded(Operation::flush), 0.0) : 0;
        division.work.add(member.origin, own - for_debts,
                          {member.debts ? 0 : static_cast<double>(member.bytes)});
        if (for_debts > 0) division.work.add(*member.debts, for_debts / debt);
    }
    return division;
}

// Who gets the time that neither the disk's speed nor a cap explains.
const OriginRef& DiskTimeline::excess_owner(const Batch& batch, Micros micros) const {
    if (batch.unknown_cache) return batch.unknown_cache;
    return batch.amid_backlog && micros <= longest_pause_in_backlog ? before_trace_ : device_;
}

Mix DiskTimeline::mix_of(const Pause& pause, const OriginRef& owner) const {
    const auto& [work, excess] = pause.division;
    const double micros = work.total() + excess;
    Mix mix;
    for (const Share& share : work.shares())
        mix.add(share.origin, share.amount / micros, share.bytes * (1 / micros));
    double rest = excess;
    if (excess > 0 && owner == device_ && !slowdown_.holds()) {
        const Blame spenders = allowance_.explain(pause.service, excess);
        // In a stop, the allowance came back while the requests were worked on.
        const double due = spenders.total();
        const double charged = due < excess - 1 ? std::max(due - work.total(), 0.0) : due;
        if (charged > 0) mix.add(spenders, charged / due / micros);
        rest -= charged;
    }
    // Less is rounding.
    if (rest > 1e-6) mix.add(owner, rest / micros);
    return mix;
}

void DiskTimeline::judge_again(Micros since) {
    for (const Pause& pause : pauses_) {
        if (pause.service.span.from >= since) *pause.mix = mix_of(pause, device_);
    }
}

void DiskTimeline::close_batch() {
    if (batch_.members.empty()) return;
    const bool alone = batch_.first_issue >= end_;
    std::vector<std::size_t> reclaimed;
    Slice slice{.span = {std::max(batch_.first_issue, end_), std::max(batch_.end, end_)},
                .last_issue = batch_.last_issue};
    const Micros length = slice.span.length() + (alone ? 0 : reclaim_passed_time(reclaimed));
    const auto micros = static_cast<double>(length);

    const Allowance::Service service = service_of(batch_, length);
    const std::optional<Micros> outdated = allowance_.note(service);
    if (allowance_.cap_bound_since(batch_.end - cap_still_binds)) slowdown_.dismiss();
    if (outdated) judge_again(*outdated);

    const Member& first = batch_.members.front();
    bool paused = false;
    if (micros > 0 && batch_.members.size() == 1 && !first.debts && micros <= tolerated_delay &&
        !slowdown_.holds()) {
        slice.origin = first.origin;
        slice.bytes_per_micro = static_cast<double>(first.bytes) / micros;
    } else if (micros > 0) {
        Pause pause{service, divide(batch_, micros)};
        const OriginRef& owner = excess_owner(batch_, length);
        slice.mix = pause.mix = std::make_shared<Mix>(mix_of(pause, owner));
        if (pause.division.excess > 0 && owner == device_ && !slowdown_.holds()) {
            paused =
                std::ranges::count(pause.mix->shares(), device_, &Share::origin) == 0 && allowance_.cap();
            pauses_.push_back(std::move(pause));
            if (pauses_.size() > most_pauses) pauses_.pop_front();
        }
    }
    for (const std::size_t at : reclaimed) {
        const Span span = slices_[at].span;
        slices_[at] = slice;
        slices_[at].span = span;
    }
    if (!alone || batch_.members.size() > 1) note_own_times(end_);
    slice.passed = alone && !batch_.flush_issue;
    if (!slice.span.empty()) append(std::move(slice));

    // A cap's pause says nothing of the disk's speed.
    if (!paused) learn(micros, alone && batch_.members.size() == 1);
    batch_.members.clear();
}

void DiskTimeline::note_own_times(Micros last_completion) {
    for (const Member& member : batch_.members) {
        const Micros gap = member.in_disk.to - std::exchange(last_completion, member.in_disk.to);
        // What a flush takes beyond that of an empty cache is its debtors'.
        const double unloaded = member.debts ? speed_.unloaded(Operation::flush)
                                             : speed_.unloaded(member.operation, member.bytes);
        own_times_.add(member.operation, member.debts ? 0 : member.bytes, member.origin, member.in_disk, gap,
                       unloaded);
    }
}

void DiskTimeline::learn(double micros, bool alone) {
    const bool explained = micros <= tolerated_delay + tolerated_slowdown * batch_.expected;
    for (const Member& member : batch_.members) {
        const double service = micros * member.expected / batch_.expected;
        const auto latency = static_cast<double>(member.in_disk.length());
        slowdown_.add({member.operation, member.bytes, member.fua, alone, service, latency});
        speed_.learn_brisk(member.operation, member.bytes, service);
        if (slowdown_.suspected()) continue;
        speed_.learn(member.operation, member.bytes, service, explained);
        if (alone && explained && micros > 0) speed_.learn_unloaded(member.operation, member.bytes, micros);
    }
    slowdown_.review(batch_.end, speed_);
}

void DiskTimeline::append(Slice slice) {
    const Span gap{end_, slice.span.from};
    end_ = slice.span.to;
    if (slice.passed || !gap.empty()) reclaimable_until_ = slice.passed ? end_ : gap.to;
    if (!slices_.empty() && slice.origin && gap.length() <= negligible_gap) {
        Slice& last = slices_.back();
        if (last.origin && last.origin->key == slice.origin->key && last.passed == slice.passed &&
            end_ - last.span.from <= longest_joined_slice) {
            const double bytes = last.bytes_per_micro * static_cast<double>(last.span.length()) +
                                 slice.bytes_per_micro * static_cast<double>(slice.span.length());
            last.span.to = end_;
            last.bytes_per_micro = bytes / static_cast<double>(last.span.length());
            last.last_issue = std::max(last.last_issue, slice.last_issue);
            return;
        }
    }
    if (!gap.empty()) slices_.push_back({gap});
    slices_.push_back(std::move(slice));
    while (slices_.size() > most_slices) slices_.pop_front();
}

void DiskTimeline::forget_before(Micros time) {
    while (!slices_.empty() && slices_.front().span.to < time) slices_.pop_front();
    own_times_.forget_before(time);
}

Micros DiskTimeline::served(Span span, Blame& blame) const {
    const OwnTimes::Own* own = own_times_.awaited_in(span);
    if (own == nullptr) return served_in_slices(span, blame);
    // What others had done meanwhile delayed nobody: a disk may serve many requests at once.
    const Micros from = std::max(own->span.from, span.from);
    Blame meanwhile;
    const Micros idle = served_in_slices({from, span.to}, meanwhile);
    for (const Share& share : meanwhile.shares()) {
        const bool stays = share.origin->key == own->origin->key || share.origin == device_;
        blame.add(stays ? share.origin : own->origin, share.amount, stays ? share.bytes : Volume{});
    }
    return from > span.from ? idle + served_in_slices({span.from, from}, blame) : idle;
}

Micros DiskTimeline::served_in_slices(Span span, Blame& blame) const {
    Micros idle = span.length();
    auto slice =
        std::ranges::upper_bound(slices_, span.from, {}, [](const Slice& each) { return each.span.to; });
    for (; slice != slices_.end() && slice->span.from < span.to; ++slice) {
        if (slice->idle()) continue;
        const Micros overlap = slice->span.within(span).length();
        const auto micros = static_cast<double>(overlap);
        idle -= overlap;
        if (slice->origin) {
            blame.add(slice->origin, micros, {slice->bytes_per_micro * micros});
            continue;
        }
        for (const Share& share : slice->mix->shares())
            blame.add(share.origin, share.amount * micros, share.bytes * micros);
    }
    return span.to > end_ ? idle - served_unfinished(span, blame) : idle;
}

// Judges a request that is still in the disk as if it had completed when it was last seen.
Micros DiskTimeline::served_unfinished(Span span, Blame& blame) const {
    if (!unfinished_ || !batch_.members.empty() || unfinished_->time <= end_) return 0;
    const Span held{std::max(unfinished_->time - unfinished_->in_device, end_), unfinished_->time};
    const Span overlap = held.within(span);
    if (overlap.empty()) return 0;
    Request request = *unfinished_;
    // Its size may not be known yet, and requests are seldom larger than this.
    request.bytes = std::max<std::uint64_t>(request.bytes, mib);
    Batch batch;
    WriteCache cache = cache_;
    enlist(batch, request, cache);
    // Only a flush that ends shows that the disk was at work on a cache, unless it was seen to fill one.
    if (batch.unknown_cache == before_trace_ && (!backlog_until_ || held.length() > longest_flush_of_backlog))
        batch.unknown_cache = nullptr;
    const Pause pause{service_of(batch, held.length()), divide(batch, static_cast<double>(held.length()))};
    const Mix mix = mix_of(pause, excess_owner(batch, held.length()));
    // No bytes count until they are written.
    for (const Share& share : mix.shares())
        blame.add(share.origin, share.amount * static_cast<double>(overlap.length()));
    return overlap.length();
}

}  // namespace wbt
