#include "analysis/report/strain.h"

#include "analysis/report/parts.h"

namespace wbt {
namespace {

std::uint64_t job_key(const Process& process, const TaskRef& task) {
    return job_hash(process, task) + process.pid;
}

// Whatever a job's bytes cost goes when the job does, whoever sent them to the disk.
std::uint64_t job_key(const Origin& origin) {
    if (origin.has_producer()) return job_key(*origin.dirtier, origin.dirtier_task);
    return origin.process ? job_key(*origin.process, origin.task) : static_cast<std::uint64_t>(origin.cause);
}

// The journal and the scheduler are slow because of the others, and nobody can do without them.
bool is_avoidable(const Origin& origin) {
    return origin.process || origin.cause == Cause::device || origin.cause == Cause::io_limit;
}

std::optional<bool> would_faster_help(const Incident& incident) {
    if (incident.storage != true) return incident.storage;
    const PerCause<double> ms = sum_by_cause(incident.culprits);
    const double half = total_ms(incident.culprits) / 2;
    const double not_the_disk = ms[Cause::io_limit] + ms[Cause::lock] + ms[Cause::cpu];
    if (not_the_disk > half) return false;
    return not_the_disk + ms[Cause::unexplained] < half ? std::optional(true) : std::nullopt;
}

std::optional<Estimate> estimate_with_advice(const Report& report, const Incident& incident) {
    // Nearer to its limit the disk falls behind, by an amount that the commits themselves decide.
    constexpr double most_use = 0.7;
    if (incident.advice.empty() || !incident.without_culprit) return {};
    const Advice& advice = incident.advice[0];
    if (!advice.pace || advice.harm_ms < incident.culprits[0].ms) return {};
    if (advice.pace->burst_bytes == 0) return incident.without_culprit;
    if (!incident.headroom) return {};
    // How large a burst an allowance takes is not known.
    const DiskTotals& disk = report.disks[incident.headroom->disk];
    const double speed = disk.most_bytes_per_s;
    if (disk.cap_bytes_per_s || disk.cap_requests_per_s || advice.pace->bytes_per_s >= most_use * speed)
        return {};
    return Estimate{std::min(incident.without_culprit->likely_ms + 1000 * advice.pace->burst_bytes / speed,
                             incident.worst_ms)};
}

}  // namespace

void Strain::add(const Request& request, const Disk& disk, Micros busy) {
    disks_.resize(std::max<std::size_t>(disks_.size(), request.disk + 1));
    disks_[request.disk].busy += busy;
    disks_[request.disk].beneath = disk.beneath;
    if (request.operation <= Operation::read && request.counted == 0)
        disks_[request.disk].bytes += static_cast<double>(request.bytes);
}

double Strain::Hold::without(std::uint64_t job) const {
    if (job == waiter) return 0;
    return job == culprit ? without_culprit_ms : ms - (job == runner_up ? runner_up_ms : 0);
}

void Strain::add(const BlamedCall& call) {
    // A lesser part only got into the same queue.
    const double lesser_ms = to_ms(call.span.length()) / 30;
    Hold hold{job_key(*call.site->owner(), call.site->task)};
    std::map<std::uint64_t, double> by_job;
    for (const Share& share : call.blame.shares()) {
        if (is_avoidable(*share.origin)) by_job[job_key(*share.origin)] += share.amount / millisecond;
    }
    double most_ms = 0;
    for (const auto& [job, ms] : by_job) {
        if (job == hold.waiter || ms < lesser_ms) continue;
        hold.ms += ms;
        if (ms > most_ms) {
            hold.runner_up = std::exchange(hold.culprit, job);
            hold.runner_up_ms = std::exchange(most_ms, ms);
        } else if (ms > hold.runner_up_ms) {
            hold.runner_up = job, hold.runner_up_ms = ms;
        }
    }
    hold.without_culprit_ms = hold.ms - most_ms;
    if (hold.ms > 0) add(hold);
}

void Strain::add(const Hold& hold) {
    constexpr std::size_t most_of_a_culprit = 2, most_holds = 16;
    std::vector<Hold*> alike;
    for (Hold& known : holds_) {
        if (known.culprit != hold.culprit) continue;
        if (known.waiter == hold.waiter) {
            const double without_ms = std::max(known.without_culprit_ms, hold.without_culprit_ms);
            if (hold.ms > known.ms) known = hold;
            return void(known.without_culprit_ms = without_ms);
        }
        alike.push_back(&known);
    }
    if (alike.size() < most_of_a_culprit && holds_.size() < most_holds) return holds_.push_back(hold);
    Hold& least = alike.empty() ? *std::ranges::min_element(holds_, {}, &Hold::ms)
                                : **std::ranges::min_element(alike, {}, &Hold::ms);
    if (hold.ms > least.ms) least = hold;
}

void Strain::merge(const Strain& other) {
    disks_.resize(std::max(disks_.size(), other.disks_.size()));
    for (std::size_t disk = 0; disk < other.disks_.size(); ++disk) {
        disks_[disk].bytes += other.disks_[disk].bytes;
        disks_[disk].busy += other.disks_[disk].busy;
        disks_[disk].beneath |= other.disks_[disk].beneath;
    }
    for (const Hold& hold : other.holds_) add(hold);
    note_usual_worst(other.usual_worst_ms_);
}

// Of the disks beneath those who were held up.
std::optional<Headroom> Strain::headroom_in(const Incident& incident) const {
    std::uint32_t theirs = 0;
    for (const HeldUp& thread : incident.held_up)
        theirs |= thread.site->disks | (thread.behind ? thread.behind->disks : 0);
    const auto is_theirs = [&](std::size_t disk) { return theirs == 0 || (theirs >> disk & 1) != 0; };
    for (std::size_t disk = 0; disk < disks_.size(); ++disk)
        theirs |= theirs != 0 && is_theirs(disk) ? disks_[disk].beneath : 0;
    Micros most_busy = 1;
    for (std::size_t disk = 0; disk < disks_.size(); ++disk)
        most_busy = std::max(most_busy, is_theirs(disk) ? disks_[disk].busy : 0);
    // A disk that is stacked on another seems busy whenever that one is.
    std::optional<Headroom> headroom;
    for (std::size_t disk = 0; disk < disks_.size(); ++disk) {
        const Use& use = disks_[disk];
        if (is_theirs(disk) && 4 * use.busy >= 3 * most_busy && (!headroom || use.bytes > headroom->bytes))
            headroom = {disk, use.bytes, to_seconds(use.busy), would_faster_help(incident)};
    }
    return headroom;
}

void Strain::describe(Incident& incident) const {
    incident.headroom = headroom_in(incident);
    if (incident.storage != true || incident.culprits.empty()) return;
    const Part& top = incident.culprits[0];
    if (top.is_by_itself() || !is_avoidable(*top.origin)) return;
    const std::uint64_t gone = job_key(*top.origin);
    double left_ms = 0;
    for (const Hold& hold : holds_) left_ms = std::max(left_ms, hold.without(gone));
    incident.without_culprit = {std::min(usual_worst_ms_ + left_ms, incident.worst_ms)};
}

void add_estimates(Report& report) {
    for (Incident& incident : report.incidents) {
        if (!incident.headroom) continue;
        double& most = report.disks[incident.headroom->disk].most_bytes_per_s;
        most = std::max(most, incident.headroom->bytes_per_s());
    }
    for (Incident& incident : report.incidents) incident.with_advice = estimate_with_advice(report, incident);
}

}  // namespace wbt
