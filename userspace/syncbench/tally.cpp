#include "userspace/syncbench/tally.h"

#include <algorithm>
#include <limits>

namespace wbt::syncbench {

void Tally::begin(std::size_t row, std::uint32_t disks, Micros start) {
    const std::scoped_lock lock(mutex_);
    windows_.push_back({row, disks, start, std::numeric_limits<Micros>::max()});
}

void Tally::end(Micros time) {
    const std::scoped_lock lock(mutex_);
    windows_.back().end = time;
}

DiskWork Tally::work_of(std::size_t row) const {
    const std::scoped_lock lock(mutex_);
    const auto found = work_.find(row);
    return found == work_.end() ? DiskWork{} : found->second;
}

void Tally::add(const Event& event) {
    const std::scoped_lock lock(mutex_);
    if (const auto* request = std::get_if<Request>(&event)) count(*request);
    if (const auto* sleep = std::get_if<Sleep>(&event)) count(*sleep);
    if (const auto* commit = std::get_if<Commit>(&event)) count(*commit);
    if (const auto* loss = std::get_if<Loss>(&event)) count(*loss);
}

DiskWork* Tally::work_at(Micros time, std::uint32_t disks) {
    const auto window = std::ranges::lower_bound(windows_, time, {}, &Window::end);
    if (window == windows_.end() || time <= window->start || (window->disks & disks) == 0) return nullptr;
    return &work_[window->row];
}

void Tally::count(const Request& request) {
    const bool flush = request.operation == Operation::flush;
    if (request.unfinished || request.failed || (!flush && request.operation != Operation::write)) return;
    DiskWork* work = work_at(request.time, 1U << request.disk);
    if (work == nullptr) return;

    const Origin& origin = *request.origin;
    const bool ours = origin.process && origin.process->pid == pid_;
    const bool barrier = (flush || request.fua) && !request.more;
    // The journal works for everyone on the file system, whichever thread sends its blocks.
    if (origin.process && !ours && origin.cause != Cause::journal) {
        work->other_barriers += barrier ? 1 : 0;
        work->other_syncs += barrier || origin.cause == Cause::app_flush ? 1 : 0;
        return;
    }
    work->bytes += request.bytes;
    if (!barrier) return;
    ++(flush ? work->flushes : work->fua_writes);
    work->own_barriers += ours ? 1 : 0;
}

// A sync that has only metadata to write sends nothing itself, but it waits.
void Tally::count(const Sleep& sleep) {
    const Site& site = *sleep.site;
    if (sleep.unfinished || sleep.continues || site.call == CallName::none || site.process->pid == pid_)
        return;
    if (DiskWork* work = work_at(sleep.time, site.disks)) ++work->other_syncs;
}

void Tally::count(const Commit& commit) {
    if (DiskWork* work = work_at(commit.time, commit.disks)) ++work->commits;
}

void Tally::count(const Loss& loss) {
    if (loss.counter == skipped_hooks_counter) return;
    // A long loss comes in pieces, and only the last has a count.
    const std::uint64_t lost = loss.count > 0 ? loss.count : std::numeric_limits<std::uint32_t>::max();
    for (auto window = std::ranges::lower_bound(windows_, loss.time - loss.duration, {}, &Window::end);
         window != windows_.end() && window->start < loss.time; ++window) {
        work_[window->row].lost_events += lost;
    }
}

}  // namespace wbt::syncbench
