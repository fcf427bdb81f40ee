#include "analysis/report/activity.h"

namespace wbt {

void ActivityMeter::Lengths::add(Micros length) {
    ++count;
    sum_ms += to_ms(length);
    max_ms = std::max(max_ms, to_ms(length));
}

// A call that is long only for want of a CPU says nothing of writeback.
void ActivityMeter::add_stall(const BlamedCall& call) {
    double on_cpu = 0;
    for (const Share& share : call.blame.shares())
        on_cpu += share.origin->cause == Cause::cpu ? share.amount : 0;
    if (on_cpu < call.blame.total() / 2) stalls_.add(call.span.length());
}

void ActivityMeter::add(const Sleep& sleep, WaitKind kind, bool of_victim) {
    const Micros asleep = sleep.duration - sleep.run_queue;
    if (kind == WaitKind::dirty_throttle && of_victim) pauses_.add(asleep);
    // These two mostly hold up the flusher, which is no victim.
    if (kind == WaitKind::writeback_throttling) throttled_ms_ += to_ms(asleep);
    if (kind == WaitKind::request_slot) slotless_ms_ += to_ms(asleep);
}

void ActivityMeter::add(const Request& request) {
    if (request.more || request.counted > 0) return;
    if (request.operation == Operation::write) writes_.add(request.in_device);
    if (request.operation == Operation::read) reads_.add(request.in_device);
}

void ActivityMeter::add(const DirtyMemory& memory) {
    DirtyMemory& peaks = peaks_ ? *peaks_ : peaks_.emplace();
    for (const auto gauge : {&DirtyMemory::dirty, &DirtyMemory::writeback, &DirtyMemory::cached})
        peaks.*gauge = std::max(peaks.*gauge, memory.*gauge);
}

void ActivityMeter::add(const CpuUse& use) {
    if (!first_use_) first_use_ = use;
    last_use_ = use;
}

std::map<PublicText, double> ActivityMeter::figures(const Report& report) const {
    std::map<PublicText, double> figures;
    const double timed_s = report.duration_s - report.rested_s;
    if (!report.metadata.traced || timed_s <= 0) return figures;
    const auto real = [](auto number) { return static_cast<double>(number); };
    const auto put = [&](const std::string& name, double amount, double divisor) {
        if (divisor > 0 && amount >= 0) figures[name] = amount / divisor;
    };
    for (const auto& [name, lengths] :
         {std::pair<std::string, Lengths>{"stalls", stalls_}, {"pauses", pauses_}}) {
        put(name + ".per_s", lengths.count, timed_s);
        put(name + ".mean", lengths.sum_ms, lengths.count);
        if (lengths.count > 0) figures[name + ".max"] = lengths.max_ms;
    }
    put("block.wbt_wait", throttled_ms_, timed_s);
    put("block.slot_wait", slotless_ms_, timed_s);

    const auto of_disks = [&](std::uint64_t DiskTotals::*counter) {
        double sum = 0;
        for (const DiskTotals& disk : report.disks) sum += real(disk.*counter);
        return sum;
    };
    const double written = of_disks(&DiskTotals::written_bytes), read = of_disks(&DiskTotals::read_bytes);
    put("disk.written", written / mib, report.duration_s);
    put("disk.read", read / mib, report.duration_s);
    put("disk.write_size", written / kib, of_disks(&DiskTotals::writes));
    put("disk.read_size", read / kib, of_disks(&DiskTotals::reads));
    put("disk.write_time", writes_.sum_ms, writes_.count);
    put("disk.read_time", reads_.sum_ms, reads_.count);
    put("disk.queue_depth", (writes_.sum_ms + reads_.sum_ms) / 1000, timed_s);
    put("disk.flushes", of_disks(&DiskTotals::flushes), report.duration_s);
    put("journal.commits", real(report.journal_commits), timed_s);

    if (peaks_) {
        put("memory.peak_dirty", real(peaks_->dirty), mib);
        put("memory.peak_writeback", real(peaks_->writeback), mib);
        if (peaks_->cached > 0) put("memory.peak_cached", real(peaks_->cached), mib);
    }
    if (first_use_) {
        const auto growth = [&](auto before, auto after) { return real(after) - real(before); };
        put("cpu.flushers", flushers_ms_, timed_s);
        put("cpu.busy", 100 * growth(first_use_->busy, last_use_.busy),
            growth(first_use_->all, last_use_.all));
        if (first_use_->kswapd && last_use_.kswapd) {
            put("cpu.kswapd", growth(*first_use_->kswapd, *last_use_.kswapd) / millisecond,
                to_seconds(last_use_.time - first_use_->time));
        }
    }
    return figures;
}

}  // namespace wbt
