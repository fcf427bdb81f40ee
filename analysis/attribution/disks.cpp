#include "analysis/attribution/disks.h"

#include <bit>

namespace wbt {
namespace {

constexpr std::size_t most_limited_bios = 1 << 16;
constexpr int deepest_loop = 3;

// Beneath a loop device, its own traffic shows as the backing file's, the journal's, or nobody's.
bool is_foreign(const Origin& origin, const Disk& loop) {
    return !origin.path.empty() && origin.path != loop.backing_file;
}

}  // namespace

Disks::Disks(const Metadata& metadata) : disks_(metadata.disks), limit_setting_(metadata.io_limit) {
    for (const Disk& disk : disks_) timelines_.emplace_back(disk, metadata.start);
    arrays_.resize(metadata.file_systems.size());
    array_above_.resize(disks_.size());
    for (std::size_t index = 0; index < arrays_.size(); ++index) {
        const FileSystem& system = metadata.file_systems[index];
        if (system.layers.empty() || std::has_single_bit(system.disks)) continue;
        for (std::size_t disk = 0; disk < std::min(disks_.size(), max_disks); ++disk) {
            if ((system.disks >> disk & 1) != 0) array_above_[disk] = index;
        }
    }
}

void Disks::add(const Request& request) {
    if (request.disk >= timelines_.size()) return;
    timelines_[request.disk].add(request);
    if (const auto array = array_above_[request.disk]) arrays_[*array].add(request);
    if (request.limited_cgroup.empty()) return;
    const bool same_cgroup = !limited_.empty() && limited_.back().limit->path == request.limited_cgroup;
    const OriginRef limit =
        same_cgroup ? limited_.back().limit
                    : share(Origin{Cause::io_limit, limit_setting_, nullptr, request.limited_cgroup});
    limited_.push_back({request.time - request.in_device - request.queued, request.time, request.origin,
                        limit, 1U << request.disk, request.operation == Operation::read});
    if (limited_.size() > most_limited_bios) limited_.pop_front();
}

void Disks::note_loss() {
    for (DiskTimeline& timeline : timelines_) timeline.note_loss();
}

void Disks::settle(Micros time) {
    for (DiskTimeline& timeline : timelines_) timeline.settle(time);
}

void Disks::forget_before(Micros time) {
    for (DiskTimeline& timeline : timelines_) timeline.forget_before(time);
    for (ArrayWork& array : arrays_) array.forget_before(time);
    while (!limited_.empty() && limited_.front().completed < time) limited_.pop_front();
}

std::optional<std::size_t> Disks::bottleneck(std::uint32_t mask, Span span) const {
    std::optional<std::size_t> busiest;
    double most = -1;
    for (std::size_t disk = 0; disk < timelines_.size(); ++disk) {
        if ((mask >> disk & 1) == 0) continue;
        if (std::has_single_bit(mask)) return disk;
        Blame work;
        timelines_[disk].served(span, work);
        // Between two disks that were busy throughout, a slow one is the likelier.
        double busy = 0;
        for (const Share& share : work.shares())
            busy += share.amount * (share.origin->cause == Cause::device ? 2 : 1);
        if (busy > most) busiest = disk, most = busy;
    }
    return busiest;
}

Micros Disks::served(std::size_t disk, Span span, Blame& blame, int depth) const {
    const Micros idle = served_by_disk(disk, span, blame, depth);
    const auto array = array_above_[disk];
    return array ? arrays_[*array].explain(span, idle, blame) : idle;
}

Micros Disks::served_by_disk(std::size_t disk, Span span, Blame& blame, int depth) const {
    const auto beneath = depth < deepest_loop ? bottleneck(disks_[disk].beneath, span) : std::nullopt;
    if (!beneath) return timelines_[disk].served(span, blame);

    Blame upper, lower, foreign;
    const Micros idle = timelines_[disk].served(span, upper);
    served(*beneath, span, lower, depth + 1);
    for (const Share& share : lower.shares()) {
        if (is_foreign(*share.origin, disks_[disk])) foreign.add(share.origin, share.amount, share.bytes);
    }
    // The work beneath explains first what looked like a slow loop device, then the rest of its busy time.
    const double busy = upper.total();
    const double taken = std::min(foreign.total(), busy);
    if (taken > 0) blame.add(foreign, taken / foreign.total());
    double slow = 0;
    for (const Share& share : upper.shares()) slow += share.origin->cause == Cause::device ? share.amount : 0;
    const double from_slow = std::min(taken, slow);
    for (const Share& share : upper.shares()) {
        const double cut =
            share.origin->cause == Cause::device ? from_slow / slow : (taken - from_slow) / (busy - slow);
        blame.add(share.origin, share.amount * (1 - cut), share.bytes);
    }
    return idle;
}

}  // namespace wbt
