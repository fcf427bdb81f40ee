#include "analysis/report/findings.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

namespace wbt {
namespace {

using enum FindingKind;

constexpr std::size_t most_files = 4096;
constexpr std::uint64_t least_for_a_pattern = 5;

const char* meaning_of(FindingKind kind) {
    switch (kind) {
        case sync_failed:
            return "A sync failed. The kernel has marked the pages clean, so the data may be lost; check the "
                   "disk and the kernel log, and recover from the database's log instead of retrying.";
        case sync_after_failure:
            return "A sync returned success without writing anything after an earlier one had failed on the "
                   "same file. It does not make the lost data durable.";
        case error_consumed:
            return "sync_file_range with a WAIT flag returned a write error. That uses the error up: a later "
                   "fsync on the same open file will report success.";
        case range_sync_no_io:
            return "sync_file_range returned success and started no I/O although the file had dirty pages. "
                   "It does nothing on overlayfs, so the writes are not paced: put the data on a volume.";
        case sync_without_flush:
            return "Syncs wrote data and returned without a cache flush or a FUA write, on a disk that "
                   "declares a write cache. The data can be lost in a power cut; look for nobarrier in the "
                   "mount options.";
        case growing_log:
            return "Nearly every fdatasync needed a journal commit, because the file grows. Write the file "
                   "full of zeroes beforehand, or recycle it, and each sync takes one trip to the disk less.";
    }
    return "";
}

bool is_write_error(std::int64_t result) {
    return result == -EIO || result == -ENOSPC || result == -EDQUOT || result == -EROFS || result == -EUCLEAN;
}

void count_case(Finding& finding, FindingKind kind, const Call& call, Micros start) {
    if (finding.count == 0)
        finding = {kind, call.site, 0, to_seconds(call.time - call.duration - start), meaning_of(kind)};
    ++finding.count;
}

}  // namespace

FindingTracker::FindingTracker(const Metadata& metadata) : start_(metadata.start) {
    for (std::size_t disk = 0; disk < metadata.disks.size(); ++disk) {
        const auto hides_flushes = [&](const Unseen& unseen) {
            return unseen.kind == BlindKind::no_requests &&
                   unseen.subject == "/dev/" + metadata.disks[disk].name;
        };
        if (metadata.disks[disk].write_cache && std::ranges::none_of(metadata.unseen, hides_flushes))
            cached_disks_ |= 1U << disk;
    }
}

void FindingTracker::add(const Request& request) {
    if (request.operation == Operation::flush || request.fua) last_flush_[request.disk] = request.time;
    if (!range_sync_wrote_) range_sync_wrote_ = request.origin->detail == Detail::sync_file_range;
}

void FindingTracker::add(const Commit& commit) {
    for (std::size_t disk = 0; disk < max_disks; ++disk) {
        if ((commit.disks >> disk & 1) != 0) last_commit_[disk] = commit.time;
    }
}

void FindingTracker::add(const Loss& loss) {
    last_loss_ = loss.time;
}

void FindingTracker::add(const Call& call) {
    if (!is_sync_call(call.site->call)) return;
    check_errors(call);
    if (call.result != 0 || last_loss_ >= call.time - call.duration || call.time - call.duration < start_)
        return;
    if (call.site->call == CallName::sync_file_range) return check_range_sync(call);
    if (call.submitted_bytes > 0 || call.had_dirty_pages) check_durable_sync(call);
}

void FindingTracker::check_errors(const Call& call) {
    const Site& site = *call.site;
    const bool ranged = site.call == CallName::sync_file_range;
    if (is_write_error(call.result)) {
        const bool waited = (call.flags & (SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER)) != 0;
        note(ranged && waited ? error_consumed : sync_failed, call);
        if (!site.path.empty() && failed_files_.size() < most_files) failed_files_.insert(site.path);
    } else if (call.result == 0 && !ranged && !failed_files_.empty() && failed_files_.erase(site.path) > 0 &&
               call.submitted_bytes == 0) {
        note(sync_after_failure, call);
    }
}

void FindingTracker::check_range_sync(const Call& call) {
    if ((call.flags & SYNC_FILE_RANGE_WRITE) == 0 || !call.had_dirty_pages) return;
    if (call.on_overlay && call.submitted_bytes == 0) return note(range_sync_no_io, call);
    // Elsewhere one call may just miss the dirty pages, or leave them to a worker.
    tally(range_sync_no_io, call, call.submitted_bytes == 0);
}

void FindingTracker::check_durable_sync(const Call& call) {
    const Site& site = *call.site;
    const Micros began = call.time - call.duration;
    if ((site.disks & cached_disks_) != 0)
        tally(sync_without_flush, call, latest(last_flush_, site.disks) < began);
    if (site.call == CallName::fdatasync)
        tally(growing_log, call, call.file_grew && latest(last_commit_, site.disks) >= began);
}

Micros FindingTracker::latest(const std::array<Micros, max_disks>& times, std::uint32_t disks) const {
    Micros time = 0;
    for (std::size_t disk = 0; disks != 0; ++disk, disks >>= 1)
        time = std::max(time, (disks & 1) != 0 ? times[disk] : 0);
    return time;
}

void FindingTracker::note(FindingKind kind, const Call& call) {
    count_case(certain_[kind], kind, call, start_);
}

void FindingTracker::tally(FindingKind kind, const Call& call, bool fits) {
    // By directory, because a log moves on to new files.
    const std::string& path = call.site->path;
    const std::pair key(kind, path.substr(0, path.rfind('/')));
    if (patterns_.size() >= most_files && !patterns_.contains(key)) return;
    Tally& pattern = patterns_[key];
    ++pattern.candidates;
    if (fits) count_case(pattern.finding, kind, call, start_);
}

std::vector<Finding> FindingTracker::finish() const {
    std::map<FindingKind, Finding> by_kind = certain_;
    for (const auto& [key, pattern] : patterns_) {
        const Finding& finding = pattern.finding;
        if (finding.count < least_for_a_pattern || finding.count < pattern.candidates * 9 / 10) continue;
        if (finding.kind == range_sync_no_io && range_sync_wrote_) continue;
        const auto [known, added] = by_kind.try_emplace(finding.kind, finding);
        if (!added) known->second.count += finding.count;
    }
    std::vector<Finding> findings;
    for (auto& [kind, finding] : by_kind) findings.push_back(std::move(finding));
    std::ranges::stable_sort(findings, {}, &Finding::first_s);
    return findings;
}

}  // namespace wbt
