#include "userspace/probe/session.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "tracer.skel.h"
#include "userspace/probe/bpf_access.h"

namespace wbt {

Session::~Session() {
    for (const auto* position : ring_positions_) {
        if (position != nullptr) munmap(const_cast<unsigned long*>(position), getpagesize());
    }
    ring_buffer__free(ring_);
    tracer_bpf__destroy(programs_);
}

Result<void> Session::map_ring() {
    const auto forward = [](void* self, void* data, std::size_t size) {
        const Session& session = *static_cast<Session*>(self);
        (*session.sink_)({static_cast<const std::byte*>(data), size});
        // Or libbpf would go on for as long as new records keep coming.
        return *session.ring_positions_[0] >= session.drain_until_ ? -EINTR : 0;
    };
    ring_ = ring_buffer__new(bpf_map__fd(programs_->maps.ring), forward, this, nullptr);
    if (ring_ == nullptr) return fail_errno(errno, "cannot map the BPF ring buffer");
    for (off_t page = 0; page < 2; ++page) {
        void* mapped = mmap(nullptr, getpagesize(), PROT_READ, MAP_SHARED, bpf_map__fd(programs_->maps.ring),
                            page * getpagesize());
        if (mapped == MAP_FAILED) return fail_errno(errno, "cannot map the BPF ring buffer");
        ring_positions_[page] = static_cast<unsigned long*>(mapped);
    }
    return {};
}

void Session::enter_backends(const std::vector<wbt_backend>& backends) {
    if (programs_->rodata->config.server.postmaster == 0) return;
    // A key names one state of a session.
    ++backends_entered_;
    for (wbt_backend backend : backends) {
        backend.session.task.key = backends_entered_;
        bpf_map_update_elem(bpf_map__fd(programs_->maps.backends), &backend.session.task.pid, &backend,
                            BPF_NOEXIST);
    }
}

bool Session::sweep() {
    for (const UniqueFd& directory : disk_folders_) {
        std::uint64_t runs = 0;
        while (run_once(programs_->progs.sweep_requests, directory.get(), runs) != 0) ++runs;
    }
    return run_once(programs_->progs.sweep_tasks) != 0 &&
           bpf_program__autoload(programs_->progs.sweep_requests);
}

void Session::find_unhooked_sleeps(Micros now) {
    constexpr Micros period = 50 * millisecond;
    if (!searches_for_sleeps_ || now < searched_at_ + period) return;
    searched_at_ = now;
    run_once(programs_->progs.sweep_tasks);
    if (!may_rest()) programs_->bss->looked_at = static_cast<__u64>(now) * 1000;
}

bool Session::drain(const RecordSink& sink) {
    drain_until_ = *ring_positions_[1];
    sink_ = &sink;
    ring_buffer__consume(ring_);
    return *ring_positions_[0] >= drain_until_;
}

std::array<wbt_loss_counter, WBT_LOSS_KINDS> Session::take_losses() {
    std::array<wbt_loss_counter, WBT_LOSS_KINDS> taken{};
    for (std::size_t kind = 0; kind < taken.size(); ++kind) {
        wbt_loss_counter& counter = programs_->bss->losses[kind];
        const std::uint64_t total = std::atomic_ref(counter.count).load();
        if (total == losses_taken_[kind]) continue;
        const __u64 first = std::atomic_ref(counter.first_at).exchange(0);
        const __u64 last = std::atomic_ref(counter.last_at).load();
        taken[kind] = {total - std::exchange(losses_taken_[kind], total),
                       first != 0 ? std::min(first, last) : last, last};
    }
    return taken;
}

std::uint64_t Session::take_skipped_hooks() {
    std::uint64_t total = std::atomic_ref(programs_->bss->repaired_skips).load();
    for (bpf_program* program = nullptr;
         (program = bpf_object__next_program(programs_->obj, program)) != nullptr;) {
        bpf_prog_info info{};
        std::uint32_t size = sizeof info;
        if (bpf_program__autoload(program) &&
            bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0) {
            total += info.recursion_misses;
        }
    }
    return total - std::exchange(skipped_taken_, total);
}

std::vector<wbt_sleep> Session::sleeps_in_progress() const {
    std::vector<wbt_sleep> sleeps;
    if (std::ranges::all_of(programs_->bss->interest, [](__u32 threads) { return threads == 0; }))
        return sleeps;
    for_each_value<__u32, wbt_thread>(programs_->maps.threads, [&](const wbt_thread& thread) {
        if (thread.sleep.slept_at != 0) sleeps.push_back(thread.sleep);
    });
    return sleeps;
}

std::vector<wbt_sleeper> Session::unwind_sleepers(__u64 until) {
    programs_->bss->sight_until = until;
    return read_iterator<wbt_sleeper>(unwinder_);
}

std::vector<wbt_issued> Session::requests_in_progress() const {
    std::vector<wbt_issued> requests;
    for_each_value<__u64, wbt_issued>(programs_->maps.issued, [&](const wbt_issued& request) {
        if (request.at != 0) requests.push_back(request);
    });
    return requests;
}

std::vector<wbt_awaited> Session::awaited_requests(__u64 until) {
    if (programs_->bss->any_awaited == 0) return {};
    programs_->bss->sight_until = until;
    run_once(programs_->progs.list_awaited);
    std::vector<wbt_awaited> requests;
    for_each_value<__u32, wbt_awaited>(
        programs_->maps.oldest_awaited, [&](const wbt_awaited& request) { requests.push_back(request); },
        bpf_map_lookup_and_delete_batch);
    return requests;
}

std::vector<wbt_backend> Session::waiting_backends() const {
    std::vector<wbt_backend> backends;
    for_each_value<__u32, wbt_backend>(programs_->maps.backends, [&](const wbt_backend& backend) {
        if (backend.wait != 0 && backend.awake == 0) backends.push_back(backend);
    });
    return backends;
}

std::vector<std::uint64_t> Session::user_stack(std::uint32_t id) const {
    std::vector<std::uint64_t> frames(WBT_USER_FRAMES);
    bpf_map_lookup_elem(bpf_map__fd(programs_->maps.user_stacks), &id, frames.data());
    frames.erase(std::ranges::find(frames, 0), frames.end());
    return frames;
}

void Session::renew_names() {
    ++std::atomic_ref(programs_->data->name_epoch);
}

}  // namespace wbt
