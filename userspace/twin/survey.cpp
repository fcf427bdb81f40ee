#include "userspace/twin/survey.h"

#include <bit>
#include <numeric>

namespace wbt::twin {
namespace {

std::string pattern_of(std::string_view path) {
    const std::size_t name = path.rfind('/') + 1;
    std::string pattern(path.substr(0, name));
    for (const char letter : path.substr(name)) {
        if (std::isxdigit(static_cast<unsigned char>(letter)) == 0) pattern += letter;
    }
    return pattern;
}

bool is_work(const Request& request) {
    return !request.unfinished && request.operation <= Operation::read;
}

}  // namespace

bool LogFiles::holds(std::string_view path) const {
    return !pattern.empty() && pattern_of(path) == pattern;
}

// A write is a commit where it is synchronous, and small.
std::pair<CallName, double> LogFinder::Candidate::commits() const {
    std::pair<CallName, double> most{CallName::none, 0};
    for (auto [call, count] : calls) {
        if (call == CallName::write)
            count = median_write() <= 128 * kib ? std::min(count, synchronous_writes) / 2 : 0;
        if (count > most.second) most = {call, count};
    }
    return most;
}

std::uint64_t LogFinder::Candidate::median_write() const {
    const std::uint64_t all = std::accumulate(writes_by_size.begin(), writes_by_size.end(), std::uint64_t{0});
    std::size_t size = 0;
    for (std::uint64_t seen = writes_by_size[0]; 2 * seen < all;) seen += writes_by_size[++size];
    return std::uint64_t{1} << size;
}

LogFinder::Candidate* LogFinder::candidate_for(std::string_view path) {
    constexpr std::size_t most_candidates = 4096;
    if (path.empty()) return nullptr;
    if (candidates_.size() >= most_candidates) {
        std::erase_if(candidates_, [](const auto& each) { return each.second.commits().second < 3; });
        if (candidates_.size() > most_candidates / 2) candidates_.clear();
    }
    return &candidates_[pattern_of(path)];
}

void LogFinder::listen(ReportOptions& options) {
    options.on_call = [this](const Site& site, Micros /*end*/, Micros /*duration*/) {
        if (!is_commit(site.call) && site.call != CallName::write) return;
        if (Candidate* candidate = candidate_for(site.path)) {
            ++candidate->calls[site.call];
            candidate->committer = site.process;
        }
    };
    options.on_event = [this](const Event& event) {
        const auto* request = std::get_if<Request>(&event);
        if (request == nullptr || !is_work(*request) || request->operation != Operation::write ||
            request->counted > 0)
            return;
        const Origin& origin = *request->origin;
        if (origin.cause != Cause::app_flush && origin.detail != Detail::direct_write) return;
        if (Candidate* candidate = candidate_for(origin.path)) {
            ++candidate->writes_by_size[std::min<std::size_t>(std::bit_width(request->bytes >> 1), 31)];
            candidate->synchronous_writes +=
                origin.detail == Detail::o_sync || origin.detail == Detail::direct_write;
        }
    };
}

LogFiles LogFinder::choose(const Incident* incident) const {
    constexpr double least_commits = 5, held_up_weight = 20;
    std::set<std::string> held_up;
    for (const HeldUp& thread :
         incident != nullptr ? std::span(incident->held_up) : std::span<const HeldUp>())
        held_up.insert(pattern_of(thread.site->path));
    LogFiles log;
    double best = 0, chosen = 0, all = 0;
    for (const auto& [pattern, candidate] : candidates_) {
        const auto [call, count] = candidate.commits();
        const double weight = count * (held_up.contains(pattern) ? held_up_weight : 1);
        all += count;
        if (count < least_commits || weight <= best) continue;
        best = weight, chosen = count;
        log = {pattern, call, candidate.committer, std::max(128 * kib, 8 * candidate.median_write())};
    }
    log.has_rival = chosen > 0 && chosen < 0.6 * all;
    return log;
}

Survey::Survey(LogFiles log_files, Span surveyed)
    : log(std::move(log_files)), span(surveyed), slots(span.length() / CommitSlot::length + 1) {}

std::span<const CommitSlot> Survey::slots_in(Span within) const {
    within = within.within(span);
    if (within.empty()) return {};
    const Micros first = (within.from - span.from) / CommitSlot::length;
    return std::span(slots).subspan(first, (within.to - span.from) / CommitSlot::length - first);
}

CommitSlot* Survey::slot_at(Micros time) {
    return time < span.from || time > span.to ? nullptr : &slots[(time - span.from) / CommitSlot::length];
}

void Survey::listen(ReportOptions& options) {
    options.on_call = [this](const Site& site, Micros end, Micros duration) {
        add(site, {end - duration, end});
    };
    options.on_event = [this](const Event& event) {
        if (slot_at(time_of(event)) == nullptr) return;
        if (const auto* request = std::get_if<Request>(&event)) add(*request);
        if (const auto* call = std::get_if<Call>(&event)) add(*call);
        if (const auto* rest = std::get_if<Rest>(&event)) add(*rest);
        if (const auto* memory = std::get_if<DirtyMemory>(&event)) dirty.push_back(*memory);
        if (const auto* sample = std::get_if<Boxed<LoadSample>>(&event)) samples.push_back(**sample);
        journal_commits += std::holds_alternative<Commit>(event);
    };
}

void Survey::add(const Request& request) {
    constexpr Micros least_pause = 20 * millisecond;
    constexpr std::size_t most_bursts = 1 << 19;
    if (!is_work(request)) return;
    const Origin& origin = *request.origin;
    const auto bytes = static_cast<double>(request.bytes);
    const bool is_read = request.operation == Operation::read;
    if (!is_read && request.bytes / std::max(request.counted, 1U) < log.least_bulk &&
        log.holds(origin.path)) {
        // Its commits were not counted.
        if (request.counted > 0) return;
        slot_at(request.time)->log_bytes += bytes;
        log_bytes += bytes;
        if (origin.detail == Detail::direct_write) direct_log_bytes += bytes;
        smallest_log_write = std::min(smallest_log_write, request.bytes);
        return;
    }
    // The twin's file system will have a journal of its own to write.
    if (origin.cause == Cause::journal && origin.detail != Detail::ordered_data) return;
    const Micros sent = request.time - request.in_device - request.queued;
    auto latest = latest_burst_.find(origin.key + is_read);
    if (latest == latest_burst_.end() || sent > bursts[latest->second].span.to + least_pause) {
        if (bursts.size() == most_bursts) return void(unkept_bytes += bytes);
        latest = latest_burst_.insert_or_assign(origin.key + is_read, bursts.size()).first;
        bursts.push_back({request.origin, is_read, {sent, request.time}});
    }
    Burst& burst = bursts[latest->second];
    burst.span = {std::min(burst.span.from, sent), request.time};
    burst.bytes += bytes;
    burst.requests += request.requests();
    burst.byte_micros += bytes * static_cast<double>(request.time - sent);
}

void Survey::add(const Call& call) {
    const Site& site = *call.site;
    growing_syncs += call.file_grew && log.holds(site.path);
    if (site.call != CallName::sync_file_range) return;
    RangeCalls& calls = range_calls[job_hash(*site.process, site.task)];
    calls.flags |= call.flags;
    ++calls.count;
    calls.bytes += static_cast<double>(call.submitted_bytes);
}

void Survey::add(const Rest& rest) {
    for (Micros from = std::max(rest.time - rest.duration, span.from); from < rest.time;) {
        const Micros to =
            std::min(from - (from - span.from) % CommitSlot::length + CommitSlot::length, rest.time);
        slot_at(from)->rested += to - from;
        from = to;
    }
}

void Survey::add_commit(Span commit) {
    if (CommitSlot* slot = slot_at(commit.to)) slot->commits.add(commit.length() * 1000);
}

// A commit can wait for the log's lock several times, and then sync by itself.
void Survey::add(const Site& site, Span call) {
    constexpr Micros same_commit = 150;
    CommitSlot* slot = slot_at(call.to);
    const bool is_sync = site.call == log.call && log.holds(site.path);
    if (slot == nullptr || (!is_sync && site.call != CallName::log_wait)) return;
    if (call.to - committers_since_ > second) committers_since_ = call.to, committers_.clear();
    committers_.insert(site.tid);
    most_committers = std::max(most_committers, committers_.size());

    Span commit = call;
    if (const auto earlier = log_waits_.extract(site.tid)) {
        if (call.from - earlier.mapped().to <= same_commit) {
            commit.from = earlier.mapped().from;
        } else {
            add_commit(earlier.mapped());
        }
    }
    if (!is_sync) return void(log_waits_[site.tid] = commit);
    slot->syncs.add(call.length() * 1000);
    add_commit(commit);
}

}  // namespace wbt::twin
