#include "analysis/attribution/attributor.h"

#include <utility>

#include "analysis/base/text.h"

namespace wbt {
namespace {

// The recorder sights a long sleep every 0.1 s, so a thread that is silent for this long has moved on.
constexpr Micros silence = 300 * millisecond;
constexpr Micros longest_pause = 3 * second / 2;
constexpr std::size_t most_unjudged = 1 << 18;
constexpr Micros history_kept = 3 * second;
// Nobody waits long behind a shorter sleep, and there can be millions of them.
constexpr Micros shortest_followed = 30;

}  // namespace

void WaitTimes::add(WaitKind kind, Micros micros) {
    if (micros <= 0) return;
    for (auto& [known, total] : times_) {
        if (known != kind) continue;
        total = std::min(total + micros, Micros{1} << 60);
        return;
    }
    times_.emplace_back(kind, micros);
}

void WaitTimes::add(const WaitTimes& other) {
    for (const auto& [kind, micros] : other.times_) add(kind, micros);
}

bool is_victim(const Site& site, const VictimFilter& filter) {
    if (!site.victim || filter.empty()) return site.victim;
    const Process& process = *site.process;
    // Reports show a role in place of the name, so that is what people type.
    const std::string_view role = std::string_view(process.role).substr(0, longest_comm);
    return std::ranges::count(filter.pids, process.pid) > 0 ||
           std::ranges::count(filter.comms, process.comm) > 0 ||
           (!process.role.empty() && std::ranges::count(filter.comms, role) > 0) ||
           std::ranges::any_of(filter.cgroups,
                               [&](const std::string& cgroup) { return is_within(process.cgroup, cgroup); });
}

Attributor::Attributor(const Metadata& metadata, WaitListener& listener)
    : listener_(listener),
      start_(metadata.start),
      slower_than_(metadata.slower_than),
      is_excerpt_(metadata.command == "watch"),
      victims_(metadata.victims),
      explainer_(metadata),
      clock_(metadata.start) {}

void Attributor::add(const Event& event) {
    clock_ = std::max(clock_, time_of(event));
    long_span_credit_ += second;
    if (const auto* request = std::get_if<Request>(&event)) {
        explainer_.add(*request);
        if (request->waiter && is_victim(*request->waiter, victims_)) add_async_wait(*request);
    } else if (const auto* sleep = std::get_if<Sleep>(&event)) {
        add_sleep(*sleep);
    } else if (const auto* call = std::get_if<Call>(&event)) {
        if (call->site->call == CallName::freeze && call->result == 0)
            explainer_.note_freeze(call->site, call->time, false);
        unjudged_.emplace_back(
            EndedCall{call->site, span_ending(call->time, call->duration), call->elsewhere});
    } else if (const auto* wait = std::get_if<LogWait>(&event)) {
        add_log_wait(*wait);
    } else if (const auto* wakeup = std::get_if<Wakeup>(&event)) {
        auto& queued = std::get<Wakeup>(unjudged_.emplace_back(*wakeup));
        queued.duration = wakeup->time - std::max(wakeup->time - wakeup->duration, start_);
    } else if (const auto* loss = std::get_if<Loss>(&event);
               loss != nullptr && loss->counter != skipped_hooks_counter) {
        explainer_.note_loss({loss->time - loss->duration, loss->time});
    }
    judge_until(unjudged_.size() > most_unjudged ? clock_ : clock_ - settling_time);
    if (clock_ >= next_tidying_) tidy();
}

// Judging a wait costs a step for each second of it. A real one pays for that with its sightings;
// a made-up trace of many endless waits has them cut short.
Span Attributor::span_ending(Micros time, Micros duration) {
    Span span{std::max(time - duration, start_), time};
    if (span.length() <= second) return span;
    if (static_cast<double>(span.length()) > long_span_credit_) return {time - second, time};
    long_span_credit_ -= static_cast<double>(span.length());
    return span;
}

WaitKind Attributor::kind_of(const Sleep& sleep) {
    if (!sleep.stack) return classify(sleep);
    if (kinds_.size() > 4096) kinds_.clear();
    const auto [known, is_new] = kinds_.try_emplace(sleep.stack->key + sleep.io_wait);
    return is_new ? known->second = classify(sleep) : known->second;
}

void Attributor::note_earlier(std::uint32_t lane, Micros began) {
    if (!is_excerpt_ || began >= start_ || earlier_.size() >= most_unjudged) return;
    Micros& earlier = earlier_[lane];
    earlier = std::max(earlier, start_ - began);
}

void Attributor::add_sleep(const Sleep& sleep) {
    const Site& site = *sleep.site;
    // One that ends right at the start stands for all of a call until then, and that call may be over.
    if (!sleep.continues && sleep.time - sleep.duration < start_) earlier_.erase(site.tid);
    note_earlier(site.tid, sleep.time - sleep.duration);
    const Span span = span_of(sleep);
    if (span.empty()) return;
    // A freeze always sleeps, until every CPU has seen it.
    if (!sleep.bracketed && site.call == CallName::freeze)
        explainer_.note_freeze(sleep.site, sleep.time, true);
    EndedSleep ended{{span, std::max(sleep.time - sleep.run_queue, span.from), kind_of(sleep), sleep.site,
                      sleep.waker, sleep.waker_tid, sleep.unfinished, site.disks, sleep.waker_task},
                     sleep.stack,
                     sleep.continues,
                     sleep.bracketed};
    if (span.length() >= shortest_followed) {
        explainer_.remember(site.tid, ended.wait);
        if (listener_.holds_log_lock(site)) explainer_.remember(Explainer::log_writer, ended.wait);
    }
    if (sleep.unfinished) {
        sightings_[site.tid] = std::move(ended);
    } else if (is_victim(site, victims_)) {
        unjudged_.emplace_back(std::move(ended));
    }
}

// A thread with many requests in flight waits for them together. So of those that overlap, one stands for
// all, unless another is far slower.
void Attributor::add_async_wait(const Request& request) {
    constexpr Micros far_slower = 4;
    const Span whole = span_ending(request.time, request.in_device + request.queued);
    note_earlier(request.waiter->tid | async_lane, request.time - request.in_device - request.queued);
    Span& latest = async_waits_[request.waiter->tid];
    Span span{std::max(whole.from, latest.to), whole.to};
    if (span.length() < whole.length() - whole.length() / 10) {
        if (whole.length() < far_slower * latest.length()) return;
        span = whole;
    }
    if (span.empty()) return;
    const WaitKind kind = request.operation == Operation::read ? WaitKind::read : WaitKind::direct_io;
    EndedSleep ended{
        .wait = {span, span.to, kind, request.waiter, nullptr, 0, request.unfinished, request.waiter->disks},
        .is_async = true};
    if (request.unfinished) {
        sightings_[ended.lane()] = std::move(ended);
    } else {
        latest = span;
        unjudged_.emplace_back(std::move(ended));
    }
}

void Attributor::add_log_wait(const LogWait& wait) {
    const Span span = span_of(wait);
    const SiteRef site =
        share(Site{wait.process, wait.process->pid, CallName::log_wait, "", 0, true, wait.task});
    if (span.empty() || !is_victim(*site, victims_)) return;
    note_earlier(site->tid, wait.time - wait.duration);
    EndedSleep ended{
        {span, span.to, WaitKind::log_lock, site, nullptr, Explainer::log_writer, wait.unfinished},
        nullptr,
        false,
        true};
    if (wait.unfinished) {
        sightings_[site->tid] = std::move(ended);
        return;
    }
    unjudged_.emplace_back(std::move(ended));
    unjudged_.emplace_back(EndedCall{site, span});
}

void Attributor::judge_until(Micros time) {
    const auto end_of = [](const auto& ended) {
        if (const auto* sleep = std::get_if<EndedSleep>(&ended)) return sleep->wait.span.to;
        const auto* call = std::get_if<EndedCall>(&ended);
        return call != nullptr ? call->span.to : std::get<Wakeup>(ended).time;
    };
    for (; !unjudged_.empty() && end_of(unjudged_.front()) <= time; unjudged_.pop_front()) {
        explainer_.disks().settle(end_of(unjudged_.front()) + millisecond);
        std::visit([this](const auto& ended) { judge(ended); }, unjudged_.front());
    }
}

const Blame& Attributor::mark_own(const Site& site) {
    marked_.clear();
    for (const Share& share : piece_.shares())
        marked_.add(share.origin, share.amount, share.bytes, kin_of(site, *share.origin));
    piece_.clear();
    return marked_;
}

void Attributor::judge(const EndedSleep& sleep) {
    const Wait& wait = sleep.wait;
    const Site& site = *wait.site;
    if (!sightings_.empty()) {
        const auto sighting = sightings_.find(sleep.lane());
        if (sighting != sightings_.end() && sighting->second.wait.span.from < wait.span.to)
            sightings_.erase(sighting);
    }
    OpenCall& call = calls_[sleep.lane()];
    const bool same_call =
        call.site && wait.span.from >= call.span.to &&
        (sleep.bracketed ? !call.inferred && call.site->call == site.call : sleep.continues && call.inferred);
    if (!same_call) {
        close(call);
        call.span.from = wait.span.from;
        call.inferred = !sleep.bracketed;
        if (const auto known = earlier_.extract(sleep.lane());
            known && (sleep.continues || wait.span.from == start_)) {
            call.span.from = start_;
            call.earlier = known.mapped();
        }
    }
    // Later sleeps of a call without a descriptor may know its file.
    if (!call.site || call.site->path.empty()) call.site = wait.site;
    call.span.to = wait.span.to;
    call.unfinished = wait.unfinished;
    call.slept += wait.span.length();
    if (sleep.stack && wait.span.length() > call.longest_sleep) {
        call.longest_sleep = wait.span.length();
        call.stack = sleep.stack;
    }
    call.waits.add(wait.kind, wait.woken - wait.span.from);
    call.waits.add(WaitKind::run_queue, wait.span.to - wait.woken);

    for (Span part{wait.span.from, 0}; part.from < wait.span.to; part.from = part.to) {
        part.to = std::min(listener_.boundary_after(part.from), wait.span.to);
        explainer_.explain(wait, part, piece_);
        call.blame.add(mark_own(site));
        listener_.on_wait(wait.site, part, marked_, call.span.length());
    }
    if (!sleep.is_async) return;
    call.inferred = false;
    close(call);
}

void Attributor::judge(const EndedCall& ended) {
    if (!is_victim(*ended.site, victims_) && !calls_.contains(ended.site->tid)) return;
    OpenCall& call = calls_[ended.site->tid];
    // Sleeps from before this call belong to one whose return was lost.
    if (call.inferred || call.span.from < ended.span.from || call.span.to > ended.span.to) close(call);
    if (is_victim(*ended.site, victims_)) call.site = ended.site;
    call.span = ended.span;
    call.elsewhere = ended.elsewhere;
    call.inferred = false;
    close(call);
}

// Where in the call this time lay is unknown, so `span` puts it at the end.
void Attributor::add_unslept(OpenCall& call, Span span, bool running) {
    static const OriginRef elsewhere = share(Origin{Cause::unexplained, Detail::elsewhere});
    call.waits.add(running ? WaitKind::running : WaitKind::other, span.length());
    for (Span part{span.from, 0}; part.from < span.to; part.from = part.to) {
        part.to = std::min(listener_.boundary_after(part.from), span.to);
        if (running) {
            explainer_.explain_running(call.span, part.length(), piece_);
        } else {
            piece_.add(elsewhere, static_cast<double>(part.length()));
        }
        call.blame.add(mark_own(*call.site));
        listener_.on_wait(call.site, part, marked_, call.span.length());
    }
}

void Attributor::close(OpenCall& call) {
    if (!call.site) return;
    call.is_stall = call.span.length() > slower_than_;
    // A fast call's time on the CPU is no waiting, but a stall's parts must add up.
    const Span unslept{call.span.from + call.slept, call.span.to};
    if (call.span.length() > std::min(slower_than_, slow_call) && !unslept.empty()) {
        const Micros running_from = std::min(unslept.from + call.elsewhere, unslept.to);
        add_unslept(call, {unslept.from, running_from}, false);
        add_unslept(call, {running_from, unslept.to}, true);
    }
    listener_.on_call(call);
    call.site = nullptr;
    call.stack = nullptr;
    call.blame.clear();
    call.waits.clear();
    call.slept = call.longest_sleep = call.elsewhere = call.earlier = 0;
    call.unfinished = false;
}

void Attributor::tidy() {
    next_tidying_ = clock_ + silence / 3;
    explainer_.disks().settle(clock_ - settling_time);
    std::erase_if(sightings_,
                  [&](const auto& entry) { return clock_ - entry.second.wait.span.to > silence; });
    Micros needed_from = clock_;
    waiting_since_ = INT64_MAX;
    for (const auto& [lane, sighting] : sightings_) {
        needed_from = std::min(needed_from, sighting.wait.span.from);
        if (is_victim(*sighting.wait.site, victims_))
            waiting_since_ = std::min(waiting_since_, sighting.wait.span.from);
    }
    std::erase_if(async_waits_, [&](const auto& entry) { return clock_ - entry.second.to > history_kept; });
    for (auto& [tid, call] : calls_) {
        // A hooked call may run for long without a sleep; only a lost return leaves it open for good.
        // A large sync can be on a CPU, or wait for one, for about as long as it has taken so far.
        const Micros pause =
            call.site && is_sync_call(call.site->call) ? call.span.length() + call.earlier : 0;
        const Micros patience = call.inferred ? std::clamp(pause, silence, longest_pause) : 60 * second;
        if (clock_ - call.span.to <= patience || sightings_.contains(tid)) continue;
        call.inferred = true;
        close(call);
    }
    std::erase_if(calls_, [](const auto& entry) { return !entry.second.site; });
    explainer_.forget_before(needed_from - history_kept, clock_);
}

void Attributor::finish() {
    explainer_.disks().settle(clock_);
    judge_until(clock_);
    for (const auto& [tid, sighting] : std::exchange(sightings_, {})) {
        if (is_victim(*sighting.wait.site, victims_)) judge(sighting);
    }
    for (auto& [tid, call] : calls_) {
        call.unfinished |= !call.inferred;
        close(call);
    }
}

Micros Attributor::in_call_since(Micros time) const {
    Micros since = time;
    for (const auto& [lane, call] : calls_) {
        if (call.site && call.span.to > time) since = std::min(since, call.span.from);
    }
    return since;
}

void Attributor::preview(Span span, const Preview& visit) {
    for (const auto& [tid, sighting] : sightings_) {
        const Wait& wait = sighting.wait;
        const Span part = wait.span.within(span);
        if (part.empty() || !is_victim(*wait.site, victims_)) continue;
        explainer_.explain(wait, part, piece_);
        const auto call = calls_.find(tid);
        const bool begun =
            call != calls_.end() && call->second.site && (sighting.bracketed || sighting.continues);
        visit(wait.site, {begun ? call->second.span.from : wait.span.from, wait.span.to}, wait.span,
              mark_own(*wait.site));
    }
}

}  // namespace wbt
