#include "analysis/attribution/disk_timeline.h"

#include <utility>

namespace wbt {
namespace {

// Disks are noisy: only time well beyond the expected is the device's fault.
constexpr double tolerated_slowdown = 8;
constexpr double tolerated_discard = 500.0 * millisecond;
constexpr double tolerated_delay = 10.0 * millisecond;
// How long a flush takes depends on how much the cache has written out by itself, which we cannot see.
constexpr double tolerated_flush_micros_per_byte = static_cast<double>(second) / (200 * mib);

// Neighbouring slices of one origin are joined up to this length, and over gaps up to that one.
constexpr Micros longest_joined_slice = 2 * millisecond;
constexpr Micros negligible_gap = 50;
constexpr std::size_t most_slices = 1 << 18;
constexpr std::size_t largest_batch = 4096;

}  // namespace

DiskTimeline::DiskTimeline(const Disk& disk, Micros start)
    : has_write_cache_(disk.write_cache),
      device_(share(Origin{Cause::device, Detail::slow, nullptr, "/dev/" + disk.name})),
      unknown_cache_(share(Origin{Cause::unexplained, Detail::before_trace})),
      end_(start) {}

void DiskTimeline::add(const Request& request) {
    if (request.unfinished) {
        unfinished_ = request;
        return;
    }
    if (!joins_batch(request)) close_batch();
    if (batch_.members.empty()) batch_.excess = device_;
    enlist(batch_, request, cache_);
    if (request.operation == Operation::flush) {
        unknown_cache_ = nullptr;
    } else if (request.operation == Operation::write && has_write_cache_ && !request.fua && !request.failed) {
        cache_.add(request.time - request.in_device, request.origin, request.bytes);
    }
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
    }
    batch.first_issue = std::min(batch.first_issue, issued);
    batch.last_issue = std::max(batch.last_issue, issued);
    batch.end = request.time;

    Member& member = batch.members.emplace_back(Member{request.operation, request.bytes, request.origin});
    if (request.operation == Operation::flush) {
        batch.flush_issue = batch.flush_issue.value_or(issued);
        member.debts = cache.flush(issued);
        member.bytes = static_cast<std::uint64_t>(std::min(member.debts->total(), 0x1p60));
        if (unknown_cache_) batch.excess = unknown_cache_;
        if (unknown_cache_ && unknown_cache_->detail == Detail::lost_events) {
            member.debts->clear();
            member.debts->add(unknown_cache_, 1);
        }
    }
    member.expected = speed_.expected(member.operation, member.bytes);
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

// The batch's `micros` of service, by origin.
Blame DiskTimeline::divide(const Batch& batch, double micros) const {
    double expected = 0;
    double allowed = tolerated_delay;
    for (const Member& member : batch.members) {
        expected += member.expected;
        allowed += tolerated_slowdown * member.expected + 2 * speed_.unloaded(member.operation);
        if (member.debts) allowed += static_cast<double>(member.bytes) * tolerated_flush_micros_per_byte;
        // No size says how long a discard should take, nor an operation that we do not know.
        if (member.operation >= Operation::discard) allowed += tolerated_discard;
    }
    const double explained = micros > allowed ? expected : micros;
    Blame blame;
    blame.add(batch.excess, micros - explained);
    for (const Member& member : batch.members) {
        const double own = explained * member.expected / expected;
        const double debt = member.debts ? member.debts->total() : 0;
        // Even an empty cache takes a while to flush, and that much is the asker's.
        const double for_debts = debt > 0 ? std::max(own - speed_.unloaded(Operation::flush), 0.0) : 0;
        blame.add(member.origin, own - for_debts, {member.debts ? 0 : static_cast<double>(member.bytes)});
        if (for_debts > 0) blame.add(*member.debts, for_debts / debt);
    }
    return blame;
}

void DiskTimeline::close_batch() {
    if (batch_.members.empty()) return;
    const bool alone = batch_.first_issue >= end_;
    std::vector<std::size_t> reclaimed;
    Slice slice{.span = {std::max(batch_.first_issue, end_), std::max(batch_.end, end_)},
                .last_issue = batch_.last_issue};
    const auto micros =
        static_cast<double>(slice.span.length() + (alone ? 0 : reclaim_passed_time(reclaimed)));

    const Member& first = batch_.members.front();
    if (micros > 0 && batch_.members.size() == 1 && !first.debts && micros <= tolerated_delay) {
        slice.origin = first.origin;
        slice.bytes_per_micro = static_cast<double>(first.bytes) / micros;
    } else if (micros > 0) {
        Mix mix;
        const Blame divided = divide(batch_, micros);
        for (const Share& share : divided.shares())
            mix.add(share.origin, share.amount / micros, share.bytes * (1 / micros));
        slice.mix = std::make_shared<const Mix>(std::move(mix));
    }
    for (const std::size_t at : reclaimed) {
        const Span span = slices_[at].span;
        slices_[at] = slice;
        slices_[at].span = span;
    }
    slice.passed = alone && !batch_.flush_issue;
    if (!slice.span.empty()) append(std::move(slice));

    double expected = 0;
    for (const Member& member : batch_.members) expected += member.expected;
    const bool explained = micros <= tolerated_delay + tolerated_slowdown * expected;
    for (const Member& member : batch_.members) {
        speed_.learn(member.operation, member.bytes, micros * member.expected / expected, explained);
    }

    if (alone && explained && micros > 0 && batch_.members.size() == 1)
        speed_.learn_unloaded(first.operation, first.bytes, micros);
    batch_.members.clear();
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
}

Micros DiskTimeline::served(Span span, Blame& blame) const {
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
    // Its size is not known yet, and requests are seldom larger than this.
    request.bytes = mib;
    Batch batch{.excess = device_};
    WriteCache cache = cache_;
    enlist(batch, request, cache);
    const auto micros = static_cast<double>(held.length());
    blame.add(divide(batch, micros), static_cast<double>(overlap.length()) / micros);
    return overlap.length();
}

}  // namespace wbt
