#include "analysis/report/throttles.h"

namespace wbt {
namespace {

constexpr std::size_t most_backlogs = 64;
// Below this share of the hold-up, the work was behind for another reason: CPU time, or a limit of its own.
constexpr double least_waiting_share = 1.0 / 3;

}  // namespace

Throttles::Backlog* Throttles::backlog_of(std::string_view server, std::uint32_t pid) {
    const Key key(server, pid);
    return backlogs_.size() < most_backlogs || backlogs_.contains(key) ? &backlogs_[key] : nullptr;
}

void Throttles::add_work(std::string_view server, const Site& site, const Blame& blame) {
    Backlog* backlog = backlog_of(server, site.process->pid);
    if (backlog == nullptr) return;
    double waited = 0;
    for (const Share& part : blame.shares()) {
        if (part.origin->cause == Cause::cpu || part.origin->detail == Detail::elsewhere) continue;
        backlog->work.add(part.origin, part.amount, part.bytes, {part.own, part.own});
        waited += part.amount;
    }
    HeldUp& worker = backlog->workers[site.tid];
    if (!worker.site) worker.site = share(site);
    worker.ms += waited / millisecond;
}

void Throttles::add(const Notice& notice, double ms) {
    Backlog* backlog = backlog_of(notice.server, notice.pid);
    if (backlog == nullptr) return;
    if (ms > backlog->told.ms || backlog->told.kind.empty())
        backlog->told = {notice.server, notice.kind, notice.words, backlog->told.ms};
    backlog->told.ms += ms;
    backlog->longest_ms = std::max(backlog->longest_ms, to_ms(notice.duration));
}

void Throttles::add(std::string_view server, const HeldUp& client) {
    Backlog* backlog = backlog_of(server, client.site->process->pid);
    if (backlog == nullptr) return;
    backlog->clients.add(client);
    backlog->longest_ms = std::max(backlog->longest_ms, client.longest_ms);
}

void Throttles::merge(const Throttles& later) {
    for (const auto& [key, more] : later.backlogs_) {
        Backlog* backlog = backlog_of(key.first, key.second);
        if (backlog == nullptr) continue;
        const double told_ms = backlog->told.ms + more.told.ms;
        if (more.told.ms > backlog->told.ms) backlog->told = more.told;
        backlog->told.ms = told_ms;
        backlog->work.add(more.work);
        backlog->workers.add(more.workers);
        backlog->clients.add(more.clients);
        backlog->longest_ms = std::max(backlog->longest_ms, more.longest_ms);
    }
}

std::optional<Throttles::Verdict> Throttles::worst(double length_ms) const {
    const auto held_ms = [&](const auto& entry) {
        return std::min(std::max(entry.second.told.ms, entry.second.clients.most_ms()), length_ms);
    };
    const auto worst = std::ranges::max_element(backlogs_, {}, held_ms);
    if (worst == backlogs_.end() || held_ms(*worst) <= 0) return std::nullopt;
    const auto& [server, pid] = worst->first;
    Verdict verdict{worst->second.told, worst->second.longest_ms};
    Blame work(48);
    double busiest_ms = 0, clients_ms = 0;
    for (const auto& [key, backlog] : backlogs_) {
        if (key.first != server || (pid != 0 && key.second != 0 && key.second != pid)) continue;
        if (verdict.throttle.kind.empty()) verdict.throttle = backlog.told;
        work.add(backlog.work);
        verdict.clients.add(backlog.clients);
        double waited_ms = 0;
        for (const auto& [tid, worker] : backlog.workers) waited_ms += worker.ms;
        busiest_ms = std::max(busiest_ms, waited_ms);
    }
    verdict.throttle.server = server;
    verdict.throttle.ms = held_ms(*worst);
    for (const auto& [tid, client] : verdict.clients) clients_ms += client.ms;
    if (busiest_ms >= least_waiting_share * verdict.throttle.ms)
        verdict.culprits.add_inferred(work, std::max(clients_ms, verdict.throttle.ms) * millisecond);
    return verdict;
}

std::vector<std::pair<std::string_view, std::uint32_t>> Throttles::behind(double length_ms) const {
    std::vector<std::pair<std::string_view, std::uint32_t>> servers;
    for (const auto& [key, backlog] : backlogs_) {
        if (backlog.work.total() > length_ms * millisecond / 2) servers.emplace_back(key.first, key.second);
    }
    return servers;
}

}  // namespace wbt
