#include "analysis/report/log_producers.h"

#include <cmath>
#include <utility>

namespace wbt {
namespace {

// A commit's own records, and a backend's count between two reports, stay below these.
constexpr double least_bulk_write = 32 * kib, least_bulk_owed = 128 * kib;
constexpr double least_bulk_recent = mib, far_more = 10;
constexpr Micros recent_span = 5 * second;
// A log that is not synced can be removed before it is written.
constexpr Micros longest_owed = 60 * second;
constexpr std::size_t most_producers = 256, most_origins = 4096;

}  // namespace

void LogProducers::add(const LogBytes& produced) {
    std::erase_if(producers_,
                  [&](const Producer& each) { return produced.time - each.produced_at > longest_owed; });
    const double faded = std::exp(to_seconds(std::exchange(faded_at_, produced.time) - produced.time) /
                                  to_seconds(recent_span));
    for (Producer& each : producers_) each.recent *= faded;
    const auto key_of = [](const auto& one) { return one.process->key + (one.task ? one.task->key : 0); };
    auto producer = std::ranges::find(producers_, key_of(produced), key_of);
    if (producer == producers_.end()) {
        if (producers_.size() == most_producers)
            producers_.erase(std::ranges::min_element(
                producers_, {}, [](const Producer& each) { return each.owed + each.recent; }));
        producer = producers_.insert(producers_.end(), {produced.process, produced.task});
    }
    producer->owed += static_cast<double>(produced.bytes);
    producer->recent += static_cast<double>(produced.bytes);
    producer->produced_at = produced.time;
}

LogProducers::File LogProducers::file_of(const Origin& origin) {
    if (files_.size() >= most_origins) files_.clear();
    const auto [known, is_new] = files_.try_emplace(origin.key, File::other);
    if (is_new && !flushes_everything(origin.detail) && servers_.is_log(origin.path))
        known->second = servers_.is_spare_log(origin.path) ? File::spare : File::log;
    return known->second;
}

double LogProducers::recent_of(const Process& process) const {
    double bytes = 0;
    for (const Producer& each : producers_) bytes += is_same_process(each.process, process) ? each.recent : 0;
    return bytes;
}

bool LogProducers::dwarfs(const Process& one, const Process& other) const {
    return recent_of(one) > far_more * recent_of(other);
}

// Null unless it is a bulk write. A new file is needed because of whoever produces most of the log.
const LogProducers::Producer* LogProducers::producer_of(File file, const Request& request) {
    if (producers_.empty()) return nullptr;
    const auto bytes = static_cast<double>(request.bytes);
    if (file == File::spare) {
        const Producer& busiest = *std::ranges::max_element(producers_, {}, &Producer::recent);
        double all = 0;
        for (const Producer& each : producers_) all += each.recent;
        const bool is_bulk = request.time - busiest.produced_at < recent_span &&
                             2 * recent_of(*busiest.process) > all && all >= least_bulk_recent;
        return is_bulk ? &busiest : nullptr;
    }
    Producer& largest = *std::ranges::max_element(producers_, {}, &Producer::owed);
    const bool is_bulk =
        bytes / std::max(request.counted, 1U) >= least_bulk_write && largest.owed >= least_bulk_owed;
    largest.owed = std::max(largest.owed - bytes, 0.0);
    return is_bulk ? &largest : nullptr;
}

OriginRef LogProducers::origin_of(const Request& request) {
    if ((producers_.empty() && !last_) || request.operation != Operation::write || request.unfinished)
        return nullptr;
    const Origin& asked = *request.origin;
    const File file = file_of(asked);
    if (file == File::other) return nullptr;
    // A flush can outlast what is owed: a mirror writes it all twice.
    const bool same_flush =
        last_ && asked.key == last_asker_ && request.time - request.in_device - request.queued <= last_done_;
    OriginRef origin = same_flush ? last_ : nullptr;

    const Producer* producer = producer_of(file, request);
    if (producer != nullptr &&
        !(origin && origin->dirtier == producer->process && origin->dirtier_task == producer->task)) {
        Origin produced = asked;
        produced.dirtier = producer->process;
        produced.dirtier_task = producer->task;
        origin = share(std::move(produced));
    }
    if (origin) last_ = origin, last_asker_ = asked.key, last_done_ = request.time;
    return origin;
}

}  // namespace wbt
