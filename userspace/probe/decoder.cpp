#include "userspace/probe/decoder.h"

#include <cstring>
#include <map>

#include "userspace/sys/clock.h"

namespace wbt {
namespace {

// A fast disk completes too many requests for each to carry its waiter.
constexpr Micros shortest_awaited = millisecond;
// Nearly all shorter waits end with a wake-up, which says more.
constexpr Micros shortest_sighted_lock = 250 * millisecond;
// Far more files than a disk's queue holds requests.
constexpr std::size_t most_dirtiers = 65536;

Micros micros(__u64 nanoseconds) {
    return static_cast<Micros>(nanoseconds / 1000);
}

// 0 when the beginning was not seen.
Micros span_between(__u64 from, __u64 to) {
    return from == 0 || from > to ? 0 : micros(to) - micros(from);
}

template <class T>
const T& as(std::span<const std::byte> record) {
    return *reinterpret_cast<const T*>(record.data());
}

CallName call_named(std::uint8_t call) {
    static_assert(static_cast<int>(CallName::sync) == WBT_CALL_SYNC);
    return call <= WBT_CALL_SYNC ? static_cast<CallName>(call) : CallName::other;
}

std::pair<Cause, Detail> cause_of(const wbt_origin& origin) {
    // clang-format off
    switch (origin.reason) {
        case WBT_BY_CALL: return {Cause::app_flush, detail_of(call_named(origin.call))};
        case WBT_O_SYNC: return {Cause::app_flush, Detail::o_sync};
        case WBT_DIRECT_WRITE: return {Cause::other_io, Detail::direct_write};
        case WBT_READ: return {Cause::other_io, Detail::read};
        case WBT_DISCARD: return {Cause::other_io, Detail::discard};
        case WBT_SWAP: return {Cause::other_io, Detail::swap};
        case WBT_JOURNAL_COMMIT: return {Cause::journal, Detail::commit};
        case WBT_JOURNAL_METADATA: return {Cause::journal, Detail::metadata};
        case WBT_ORDERED_DATA: return {Cause::journal, Detail::ordered_data};
        case WBT_JOURNALED_DATA: return {Cause::journal, Detail::journaled_data};
        case WBT_LOG_SPACE: return {Cause::journal, Detail::log_space};
        case WBT_BACKGROUND: return {Cause::kernel_writeback, Detail::background};
        case WBT_VMSCAN: return {Cause::kernel_writeback, Detail::vmscan};
        case WBT_KERNEL_SYNC: return {Cause::kernel_writeback, Detail::sync};
        case WBT_PERIODIC: return {Cause::kernel_writeback, Detail::periodic};
        case WBT_LAPTOP_TIMER: return {Cause::kernel_writeback, Detail::laptop_timer};
        case WBT_FS_FREE_SPACE: return {Cause::kernel_writeback, Detail::fs_free_space};
        case WBT_FOREIGN_FLUSH: return {Cause::kernel_writeback, Detail::foreign_flush};
        case WBT_DONTCACHE: return {Cause::kernel_writeback, Detail::dontcache};
        case WBT_OTHER_WRITEBACK: return {Cause::kernel_writeback, Detail::other};
        default: return {Cause::unexplained, Detail::unknown_origin};
    }
    // clang-format on
}

}  // namespace

Decoder::Decoder(RecordSource& source, const std::vector<FileSystem>& file_systems, ServerSenses senses,
                 Sink sink, KernelSymbols symbols)
    : source_(source),
      senses_(std::move(senses)),
      sink_(std::move(sink)),
      paths_(file_systems),
      kernel_symbols_(std::move(symbols)) {}

bool Decoder::drain() {
    // Each of a server's statements has entries of its own, and would fill these over hours.
    constexpr Micros cache_life = 60 * second;
    if (const Micros now = trace_now(); now - cached_since_ > cache_life)
        origins_.clear(), sites_.clear(), cached_since_ = now;
    if (mount_watch_.changed() && paths_.set_mounts(read_mounts())) source_.renew_names();
    const bool caught_up = source_.drain([this](std::span<const std::byte> record) { decode(record); });
    report_losses();
    return caught_up;
}

void Decoder::decode(std::span<const std::byte> record) {
    ++records_;
    switch (static_cast<wbt_record_type>(record[0])) {
        case WBT_NAME: {
            const auto& name = as<wbt_name>(record);
            if (paths_.add(name, {reinterpret_cast<const char*>(&name + 1), name.length}))
                source_.renew_names();
            if (name.device == 0 || senses_.file_watchers.empty()) return;
            const std::string path = paths_.find(name.key);
            for (const auto& watcher : senses_.file_watchers) watcher(path);
            return;
        }
        case WBT_REQUEST:
            return sink_(request_of(as<wbt_request>(record), record.size() >= sizeof(wbt_request)));
        case WBT_SLEEP: {
            Sleep sleep = sleep_of(as<wbt_sleep>(record));
            if (record.size() >= sizeof(wbt_long_sleep)) {
                const auto& whole = as<wbt_long_sleep>(record);
                sleep.stack = stack_of({whole.frames, whole.sleep.stack_bytes / sizeof(__u64)});
                if (sleep.waker_tid != 0)
                    std::tie(sleep.waker, sleep.waker_task) = actors_.owner_of(whole.waker);
            }
            return sink_(std::move(sleep));
        }
        case WBT_RETURN:
            return sink_(call_of(as<wbt_return>(record)));
        case WBT_COMMIT: {
            const auto& commit = as<wbt_commit>(record);
            return sink_(Commit{micros(commit.time), span_between(commit.started_at, commit.time),
                                commit.disks, actors_.id_of(commit.tid)});
        }
        case WBT_FLUSHER: {
            const auto& round = as<wbt_flusher>(record);
            return sink_(FlusherWork{micros(round.time), span_between(round.started_at, round.time),
                                     origin_of(round.origin), round.bytes, micros(round.cpu_ns)});
        }
        case WBT_TYPED_NAME:
            if (paths_.add(as<wbt_typed_name>(record))) source_.renew_names();
            return;
        case WBT_TASK:
            if (actors_.add(record)) source_.renew_names();
            return;
        case WBT_DIRTIER:
            if (dirtiers_.size() >= most_dirtiers) dirtiers_.clear();
            dirtiers_[as<wbt_dirtier>(record).file] = as<wbt_dirtier>(record);
            return;
        case WBT_WAKEUP:
            return send_wakeup(as<wbt_wakeup>(record));
        case WBT_LOG_BYTES: {
            const auto& log = as<wbt_log_bytes>(record);
            if (auto [process, task] = actors_.owner_of(log.actor); process)
                sink_(LogBytes{micros(log.time), log.bytes, std::move(process), std::move(task)});
            return;
        }
    }
}

SiteRef Decoder::lock_site_of(const wbt_actor& actor, std::uint32_t tid) {
    return cached(sites_, hash_record(~std::uint64_t{tid}, actor), [&] {
        const ProcessRef process = actors_.process_of(actor);
        return Site{.process = process ? process : share(Process{}),
                    .tid = actors_.id_of(tid),
                    .call = CallName::lock_wait,
                    .victim = true,
                    .task = actors_.task_of(actor)};
    });
}

void Decoder::send_wakeup(const wbt_wakeup& record) {
    // Only a server's waits are forgotten at a rest. Another thread may have woken and slept again unseen.
    const Micros earliest = record.wait != 0 ? start_ : awake_since_;
    const Micros time = micros(record.time), duration = time - std::max(micros(record.slept_at), earliest);
    if (duration <= 0) return;
    const SiteRef sleeper = lock_site_of(record.sleeper, record.tid);
    if (record.wait != 0 && record.wait == senses_.layout.log_wait)
        return sink_(LogWait{time, duration, sleeper->process, sleeper->task});
    ServerWait wait = record.wait != 0 ? senses_.wait_of(record.wait) : ServerWait{};
    sink_(Wakeup{time, duration, sleeper, lock_site_of(record.waker, record.waker_tid), std::move(wait.name),
                 wait.blocks, record.for_lock != 0, record.has_rhythm != 0});
}

void Decoder::sight_server_waits(Micros now, Micros age) {
    for (const wbt_backend& backend : source_.waiting_backends()) {
        const Micros duration = now - std::max(micros(backend.waiting_since), start_);
        const bool for_log = backend.wait == senses_.layout.log_wait;
        ServerWait wait = senses_.wait_of(backend.wait);
        if (!wait.blocks || duration < (for_log ? age : shortest_sighted_lock)) continue;
        const wbt_task& task = backend.session.task;
        const wbt_actor actor{
            {task.name[0], task.name[1]}, backend.naming.cgroup, task.key, task.pid, backend.birth};
        if (!actors_.task_of(actor)) decode(std::as_bytes(std::span(&backend.session, 1)));
        const SiteRef site = lock_site_of(actor, task.tid);
        if (for_log) {
            sink_(LogWait{now, duration, site->process, site->task, true});
        } else {
            sink_(Wakeup{.time = now,
                         .duration = duration,
                         .site = site,
                         .wait = std::move(wait.name),
                         .blocks = true,
                         .unfinished = true});
        }
    }
}

void Decoder::report_losses() {
    constexpr std::array<const char*, WBT_LOSS_KINDS> names{"ring_full", "thread_table_full"};
    // In pieces, so that the analysis learns of a long loss before it judges the waits inside it.
    constexpr Micros piece = 20 * millisecond;
    const auto losses = source_.take_losses();
    for (std::size_t kind = 0; kind < losses.size(); ++kind) {
        if (losses[kind].count == 0) continue;
        Micros from = micros(losses[kind].first_at) - 1;
        const Micros last = micros(losses[kind].last_at);
        for (; last - from > piece; from += piece) sink_(Loss{from + piece, piece, 0, names[kind]});
        sink_(Loss{last, last - from, losses[kind].count, names[kind]});
    }
}

void Decoder::begin(Micros start) {
    start_ = awake_since_ = start;
    backlog_until_.fill(start);
}

void Decoder::resume(Micros time) {
    awake_since_ = time;
    // From now on a bio without a tag is one that was queued at rest.
    backlog_until_ = {};
}

void Decoder::sight_unfinished(Micros now, Micros age) {
    const bool any_asleep = sight_sleeps(now, age);
    if (senses_.layout.wait != 0) sight_server_waits(now, age);
    const bool any_awaited = sight_awaited(now, age);
    sight_requests(now, any_asleep || any_awaited ? 0 : age);
}

bool Decoder::sight_sleeps(Micros now, Micros age) {
    std::vector<wbt_sleep> records = source_.sleeps_in_progress();
    std::erase_if(records, [&](const wbt_sleep& record) {
        return now - micros(record.slept_at) < age || (record.bracketed != 0 && record.place.disks == 0);
    });
    // A sleep keeps its stack, so it is unwound once.
    const auto is_new = [&](const wbt_sleep& record) {
        const auto known = sleepers_.find(record.tid);
        return known == sleepers_.end() || known->second.slept_at != record.slept_at;
    };
    if (std::ranges::any_of(records, is_new)) {
        for (const wbt_sleeper& each : source_.unwind_sleepers((now - age + 1) * 1000))
            sleepers_[each.tid] = {each.slept_at, stack_of({each.frames, each.stack_bytes / sizeof(__u64)})};
    }
    decltype(sleepers_) still_asleep;
    for (wbt_sleep& record : records) {
        record.time = now * 1000;
        Sleep sleep = sleep_of(record);
        sleep.unfinished = true;
        if (!is_new(record)) sleep.stack = sleepers_[record.tid].stack;
        still_asleep[record.tid] = {record.slept_at, sleep.stack};
        sink_(std::move(sleep));
    }
    sleepers_ = std::move(still_asleep);
    return !records.empty();
}

bool Decoder::sight_awaited(Micros now, Micros age) {
    const std::vector<wbt_awaited> oldest = source_.awaited_requests((now - age) * 1000);
    for (const wbt_awaited& awaited : oldest) {
        const Micros in_device = span_between(awaited.request.at, now * 1000);
        sink_(Request{.time = now,
                      .in_device = in_device,
                      .queued = std::max<Micros>(span_between(awaited.queued_at, now * 1000) - in_device, 0),
                      .disk = awaited.request.disk,
                      .operation = static_cast<Operation>(awaited.request.operation),
                      .origin = origin_of(awaited.origin),
                      .unfinished = true,
                      .waiter = waiter_of(awaited.origin, awaited.request.disk)});
    }
    return !oldest.empty();
}

void Decoder::sight_requests(Micros now, Micros age) {
    // A flush holds up what was issued after it, so it matters more than its age says.
    const auto rank = [](const wbt_issued& request) {
        return std::pair(request.operation != WBT_OP_FLUSH, request.at);
    };
    std::map<std::uint32_t, wbt_issued> oldest;
    for (const wbt_issued& request : source_.requests_in_progress()) {
        if (age > 0 && now - micros(request.at) < age) continue;
        wbt_issued& known = oldest.try_emplace(request.disk, request).first->second;
        if (rank(request) < rank(known)) known = request;
    }
    for (const auto& [disk, request] : oldest) {
        sink_(Request{.time = now,
                      .in_device = span_between(request.at, now * 1000),
                      .disk = disk,
                      .operation = static_cast<Operation>(request.operation),
                      .origin = micros(request.at) < start_ ? before_trace_ : origin_of({}),
                      .unfinished = true});
    }
}

Decoder::Sender Decoder::sender_of(const wbt_tag& tag) {
    const bool limited = tag.work_function != 0 &&
                         kernel_symbols_.function_at(tag.work_function) == "blk_throtl_dispatch_work_fn";
    return {origin_of(tag.origin), limited ? paths_.find(tag.io_cgroup) : "", tag.origin};
}

// The bios that were queued before the trace have no tag. They may stay behind later ones for as long as
// an I/O scheduler lets a write starve.
bool Decoder::is_backlog(const wbt_request& record) {
    constexpr Micros longest_starvation = 5 * second;
    Micros& until = backlog_until_[record.disk % WBT_MAX_DISKS];
    if (until == 0 || record.issued_at == 0 || micros(record.issued_at) > until + longest_starvation)
        return false;
    until = std::max(until, micros(record.time));
    return true;
}

Event Decoder::request_of(const wbt_request& record, bool has_origin) {
    // Each CPU's first record is whole. The slot before theirs is for records of no CPU.
    const std::size_t slot = record.cpu == WBT_NO_CPU ? 0 : record.cpu + 1;
    if (slot >= last_senders_.size()) last_senders_.resize(slot + 1, {origin_of({})});
    Sender& sender = last_senders_[slot];
    if (has_origin) sender = sender_of(record.tag);

    Event event(std::in_place_type<Request>);
    auto& request = std::get<Request>(event);
    request.time = micros(record.time);
    request.in_device = span_between(record.issued_at, record.time);
    request.queued = span_between(record.tag.queued_at, record.issued_at);
    request.disk = record.disk;
    request.operation = static_cast<Operation>(record.operation);
    request.bytes = record.bytes;
    request.counted = record.counted;
    request.origin = record.tag.queued_at == 0 && record.counted == 0 && is_backlog(record) ? before_trace_
                                                                                            : sender.origin;
    if (!sender.limited_cgroup.empty() && record.operation != WBT_OP_FLUSH)
        request.limited_cgroup = sender.limited_cgroup;
    request.fua = record.fua != 0;
    request.failed = record.failed != 0;
    request.more = record.more != 0;
    if (sender.raw.awaited == 0 || record.counted != 0) return event;
    if (request.queued + request.in_device >= shortest_awaited)
        request.waiter = waiter_of(sender.raw, record.disk);
    // A limit holds a bio back before any hook sees it, and no sleep shows for how long.
    if (!request.limited_cgroup.empty() && request.time - limit_told_at_ >= second / 2) {
        limit_told_at_ = request.time;
        sink_(Blindness{request.time, BlindKind::async_io, request.limited_cgroup});
    }
    return event;
}

Sleep Decoder::sleep_of(const wbt_sleep& record) {
    const Micros duration = span_between(record.slept_at, record.time);
    return {.time = micros(record.time),
            .duration = duration,
            .run_queue = std::min(span_between(record.woken_at, record.time), duration),
            .site = site_of(record.actor, record.tid, record.place),
            .waker_tid = actors_.id_of(record.waker_tid),
            .io_wait = record.io_wait != 0,
            .continues = record.continues != 0,
            .bracketed = record.bracketed != 0};
}

Call Decoder::call_of(const wbt_return& record) {
    return {.time = micros(record.time),
            .duration = span_between(record.entered_at, record.time),
            .site = site_of(record.actor, record.tid, record.place),
            .result = record.result,
            .flags = record.flags,
            .offset = record.offset,
            .length = record.length,
            .submitted_bytes = record.submitted_bytes,
            .had_dirty_pages = record.had_dirty_pages != 0,
            .on_overlay = record.place.on_overlay != 0,
            .file_grew = record.file_grew != 0,
            .elsewhere = micros(record.elsewhere)};
}

OriginRef Decoder::origin_of(wbt_origin raw) {
    if (raw.awaited != 0) raw.waiter = 0;
    const bool for_all = raw.reason == WBT_BY_CALL && flushes_everything(call_named(raw.call));
    const auto known = for_all ? dirtiers_.find(raw.file) : dirtiers_.end();
    const wbt_dirtier* dirtier = known != dirtiers_.end() ? &known->second : nullptr;
    return cached(origins_, hash_record(dirtier != nullptr ? hash_record(0, *dirtier) : 0, raw), [&] {
        const auto [cause, detail] = cause_of(raw);
        Origin origin{cause, detail, nullptr, paths_.find(raw.file),
                      raw.inferred != 0 && cause != Cause::unexplained};
        std::tie(origin.process, origin.task) = actors_.owner_of(raw.actor);
        if (dirtier != nullptr)
            std::tie(origin.dirtier, origin.dirtier_task) = actors_.owner_of(dirtier->actor);
        if (raw.user_stack != 0 && origin.process)
            origin.user_stack = user_stack_of(*origin.process, raw.user_stack - 1);
        return origin;
    });
}

SiteRef Decoder::waiter_of(const wbt_origin& origin, std::uint32_t disk) {
    return site_of(
        origin.actor, origin.waiter,
        {.file = origin.file, .disks = 1U << disk % WBT_MAX_DISKS, .victim = 1, .call = origin.call});
}

SiteRef Decoder::site_of(const wbt_actor& actor, std::uint32_t tid, const wbt_place& place) {
    return cached(sites_, hash_record(hash_record(tid, place), actor), [&] {
        ProcessRef process = actors_.process_of(actor);
        return Site{process ? process : share(Process{}),
                    actors_.id_of(tid),
                    call_named(place.call),
                    paths_.find(place.file),
                    place.disks,
                    place.victim != 0 && place.call != WBT_CALL_NONE,
                    actors_.task_of(actor)};
    });
}

StackRef Decoder::stack_of(std::span<const __u64> frames) {
    if (frames.empty()) return nullptr;
    return cached(stacks_, hash_words(0, frames), [&] {
        Stack stack;
        // A return address can be the first byte of the next function.
        for (const __u64 address : frames)
            stack.frames.emplace_back(kernel_symbols_.function_at(address - 1));
        return stack;
    });
}

StackRef Decoder::user_stack_of(const Process& process, std::uint32_t id) {
    return cached(stacks_, hash_words(process.key, std::array<__u64, 1>{id}), [&] {
        Stack stack;
        for (const std::uint64_t address : source_.user_stack(id)) {
            stack.frames.push_back(user_symbols_.function_at(process, address - 1));
        }
        // Without frame pointers the walk runs on into data.
        while (!stack.frames.empty() && stack.frames.back() == "?") stack.frames.pop_back();
        return stack;
    });
}

}  // namespace wbt
