#include "analysis/report/log_producers.h"

namespace wbt {
namespace {

// A commit's own records, and a backend's count between two reports, stay below these.
constexpr double least_bulk_write = 32 * kib, least_bulk_owed = 128 * kib;
// A log that is not synced can be removed before it is written.
constexpr Micros longest_owed = 60 * second;
constexpr std::size_t most_producers = 256, most_origins = 4096;

}  // namespace

void LogProducers::add(const LogBytes& produced) {
    std::erase_if(producers_,
                  [&](const Producer& each) { return produced.time - each.produced_at > longest_owed; });
    const auto key_of = [](const auto& one) { return one.process->key + (one.task ? one.task->key : 0); };
    auto producer = std::ranges::find(producers_, key_of(produced), key_of);
    if (producer == producers_.end()) {
        if (producers_.size() == most_producers)
            producers_.erase(std::ranges::min_element(producers_, {}, &Producer::owed));
        producer = producers_.insert(producers_.end(), {produced.process, produced.task});
    }
    producer->owed += static_cast<double>(produced.bytes);
    producer->produced_at = produced.time;
}

LogProducers::File LogProducers::file_of(const Origin& origin) {
    if (files_.size() >= most_origins) files_.clear();
    const auto [known, is_new] = files_.try_emplace(origin.key, File::other);
    if (is_new && !flushes_everything(origin.detail) && servers_.is_log(origin.path))
        known->second = servers_.is_spare_log(origin.path) ? File::spare : File::log;
    return known->second;
}

OriginRef LogProducers::origin_of(const Request& request) {
    if ((producers_.empty() && !last_) || request.operation != Operation::write || request.unfinished)
        return nullptr;
    const Origin& asked = *request.origin;
    const File file = file_of(asked);
    if (file == File::other) return nullptr;
    const auto bytes = static_cast<double>(request.bytes);
    // A flush can outlast what is owed: a mirror writes it all twice.
    const bool same_flush =
        last_ && asked.key == last_asker_ && request.time - request.in_device - request.queued <= last_done_;
    OriginRef origin = same_flush ? last_ : nullptr;

    if (const auto largest = std::ranges::max_element(producers_, {}, &Producer::owed);
        largest != producers_.end()) {
        const bool is_bulk = bytes >= least_bulk_write && largest->owed >= least_bulk_owed;
        if (is_bulk &&
            !(origin && origin->dirtier == largest->process && origin->dirtier_task == largest->task)) {
            Origin produced = asked;
            produced.dirtier = largest->process;
            produced.dirtier_task = largest->task;
            origin = share(std::move(produced));
        }
        if (file == File::log && (largest->owed -= bytes) <= 0) producers_.erase(largest);
    }
    if (origin) last_ = origin, last_asker_ = asked.key, last_done_ = request.time;
    return origin;
}

}  // namespace wbt
