#include "userspace/probe/session.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <set>

#include "analysis/base/text.h"
#include "tracer.skel.h"
#include "userspace/probe/bpf_access.h"
#include "userspace/probe/btf.h"
#include "userspace/probe/hooks.h"
#include "userspace/sys/pid_namespace.h"
#include "userspace/sys/user.h"

namespace wbt {
namespace {

constexpr const char* run_as_root = "run it with sudo, or give it CAP_BPF, CAP_PERFMON and CAP_SYSLOG";

std::string_view environment(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

int print_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
    const bool wanted = level != LIBBPF_DEBUG && !environment("WBTRACE_DEBUG").empty();
    return wanted ? std::vfprintf(stderr, format, arguments) : 0;
}

Result<void> configure(wbt_config& config, const Storage& storage, const SessionOptions& options) {
    if (storage.stacked.size() > WBT_MAX_STACKED || storage.superblocks.size() > WBT_MAX_FILE_SYSTEMS) {
        return fail(fmt::format(
            "wbtrace follows at most {} paths, and {} device mapper and md devices on their disks",
            +WBT_MAX_FILE_SYSTEMS, +WBT_MAX_STACKED));
    }
    const auto add_device = [&](const std::string& name, std::uint32_t disks) {
        wbt_block_device& device = config.devices[config.device_count++];
        std::memcpy(device.name, name.data(), std::min(name.size(), sizeof device.name));
        device.disks = disks;
    };
    for (const Disk& disk : storage.disks) add_device(disk.name, 1U << config.device_count);
    config.disk_count = config.device_count;
    for (const StackedDevice& device : storage.stacked) add_device(device.name, device.disks);

    const auto add_file_systems = [&](const std::vector<Superblock>& superblocks) {
        // A neighbour beyond the limit is still recognised, by its disk.
        for (const Superblock& superblock : superblocks) {
            if (config.file_system_count == WBT_MAX_FILE_SYSTEMS) return;
            config.file_systems[config.file_system_count++] = {
                major(superblock.number) << 20 | minor(superblock.number), superblock.disks};
        }
    };
    add_file_systems(storage.superblocks);
    config.victim_count = config.file_system_count;
    add_file_systems(storage.neighbours);

    describe_syscalls(config.syscalls);
    config.page_shift = std::countr_zero(static_cast<unsigned>(getpagesize()));
    config.user_stacks = options.user_stacks;
    config.may_rest = options.may_rest;
    config.hooks_calls = options.hook_calls;
    config.on_btrfs = std::ranges::count(storage.superblocks, "btrfs", &Superblock::type) > 0;
    config.server = options.server;
    return {};
}

// The types on the traced disks, the neighbours' included, since their work can be the cause.
std::set<std::string, std::less<>> file_system_types(const Storage& storage) {
    std::set<std::string, std::less<>> types{""};
    for (const auto* superblocks : {&storage.superblocks, &storage.neighbours}) {
        for (const Superblock& superblock : *superblocks) {
            types.insert(superblock.type == "ext3" || superblock.type == "ext2" ? "ext4" : superblock.type);
        }
    }
    return types;
}

}  // namespace

bool switched_off(std::string_view feature) {
    return std::ranges::count(split(environment("WBTRACE_WITHOUT"), ','), feature) > 0;
}

Result<void> check_privileges() {
    if (has_capability(CAP_SYS_ADMIN) || (has_capability(CAP_BPF) && has_capability(CAP_PERFMON))) return {};
    return fail("tracing the kernel needs root privileges", run_as_root);
}

Result<void> check_btf() {
    if (access(kernel_btf, R_OK) == 0) return {};
    return fail("this kernel has no BTF type information (/sys/kernel/btf/vmlinux is missing)",
                "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as distributions' are; in a container, "
                "mount the host's /sys");
}

Result<std::unique_ptr<Session>> Session::open(const Storage& storage, const SessionOptions& options) {
    WBT_CHECK(check_privileges());
    WBT_CHECK(check_btf());
    libbpf_set_print(print_libbpf);
    std::unique_ptr<Session> session(new Session);
    // The hooks can do without the programs that look into what is already going on.
    if (switched_off("queries") || !session->load(storage, options, true)) {
        SessionOptions awake = options;
        awake.may_rest = false;
        WBT_CHECK(session->load(storage, awake, false));
        session->limitations_.emplace_back(
            "the kernel refused the programs that look for waits in progress: those that began before the "
            "trace are missed, and the others have no stack until they end");
    }
    WBT_CHECK(session->map_ring());
    WBT_CHECK(session->attach(storage));
    return session;
}

Session::~Session() {
    for (const auto* position : ring_positions_) {
        if (position != nullptr) munmap(const_cast<unsigned long*>(position), getpagesize());
    }
    ring_buffer__free(ring_);
    tracer_bpf__destroy(programs_);
}

Result<void> Session::load(const Storage& storage, const SessionOptions& options, bool with_queries) {
    tracer_bpf__destroy(programs_);
    programs_ = tracer_bpf__open_opts(&without_module_types);
    if (programs_ == nullptr) return fail_errno(errno, "cannot open the built-in BPF programs");
    WBT_CHECK(configure(programs_->rodata->config, storage, options));
    programs_->rodata->reader_namespace = pid_namespace();

    // Verifying a program takes time, so load only what can fire.
    const auto types = file_system_types(storage);
    const auto program_of = [&](const OptionalHook& hook) {
        return bpf_object__find_program_by_name(programs_->obj, hook.program.data());
    };
    for (const OptionalHook& hook : optional_hooks()) bpf_program__set_autoload(program_of(hook), false);
    for (const OptionalHook& hook : optional_hooks()) {
        if (types.contains(hook.file_system)) bpf_program__set_autoload(program_of(hook), true);
    }
    bpf_program__set_autoload(programs_->progs.on_call_entry, options.hook_calls);
    bpf_program__set_autoload(programs_->progs.on_call_exit, options.hook_calls);
    bpf_program__set_autoload(programs_->progs.on_timer,
                              options.server.log_bytes != 0 || !options.hook_calls);
    const auto& all = programs_->progs;
    for (bpf_program* program : {all.sweep_tasks, all.sweep_requests, all.unwind_sleepers, all.list_awaited})
        bpf_program__set_autoload(program, with_queries);
    for (bpf_program* program : {all.look_at_tasks, all.forget_waits})
        bpf_program__set_autoload(program, options.may_rest);
    // Without the calls it needs less, and the ring counts twice in the resident size.
    if (!options.hook_calls)
        bpf_map__set_max_entries(programs_->maps.ring, bpf_map__max_entries(programs_->maps.ring) / 2);
    if (!options.user_stacks) bpf_map__set_max_entries(programs_->maps.user_stacks, 1);
    if (options.server.postmaster == 0) bpf_map__set_max_entries(programs_->maps.backends, 1);
    if (options.server.context == 0) bpf_map__set_max_entries(programs_->maps.clients, 1);
    if (storage.stacked.empty()) bpf_map__set_max_entries(programs_->maps.stacked_bios, 1);

    if (const int status = tracer_bpf__load(programs_); status != 0) {
        return fail_errno(
            -status, "the kernel refused the BPF programs",
            status == -EPERM
                ? "run it as root outside any user namespace, on a kernel that is not locked down"
                : "wbtrace needs Linux 5.15 or later; WBTRACE_DEBUG=1 shows the kernel's reason");
    }
    return {};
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

Result<void> Session::attach(const Storage& storage) {
    for (const FileSystem& system : storage.file_systems) {
        const UniqueFd directory(::open(system.path.c_str(), O_PATH | O_CLOEXEC));
        own_pid_ = run_once(programs_->progs.learn_addresses, directory.get());
    }
    for (const Disk& disk : storage.disks)
        disk_folders_.emplace_back(
            ::open(fmt::format("/sys/block/{}", disk.name).c_str(), O_PATH | O_CLOEXEC));
    unwinder_ = UniqueFd(
        bpf_link_create(bpf_program__fd(programs_->progs.unwind_sleepers), 0, BPF_TRACE_ITER, nullptr));
    const auto attach_to = [&](const char* tracepoint, const bpf_program* program) {
        UniqueFd link(bpf_raw_tracepoint_open(tracepoint, bpf_program__fd(program)));
        if (!link) return false;
        links_.push_back(std::move(link));
        return true;
    };
    const auto types = file_system_types(storage);
    for (const OptionalHook& hook : optional_hooks()) {
        if (!types.contains(hook.file_system)) continue;
        const bpf_program* program = bpf_object__find_program_by_name(programs_->obj, hook.program.data());
        const bool attached = std::ranges::any_of(hook.tracepoints, [&](std::string_view name) {
            return !switched_off(name) && attach_to(name.data(), program);
        });
        if (!attached && hook.times_async_io) times_async_io_ = false;
        if (!attached && !hook.without_it.empty()) {
            limitations_.push_back(
                fmt::format("the kernel has no {} tracepoint: {}", hook.tracepoints[0], hook.without_it));
        }
    }

    if (bpf_program__autoload(programs_->progs.on_timer) &&
        !attach_to("hrtimer_expire_entry", programs_->progs.on_timer))
        limitations_.emplace_back(
            "the kernel has no hrtimer_expire_entry tracepoint: a busy process's log is counted late, and "
            "watch misses an unlink that never sleeps");

    // Each end comes before its beginning, so that nothing is begun that will never be ended.
    const auto& all = programs_->progs;
    for (const bpf_program* program :
         {all.on_task_freed, all.on_complete, all.on_requeue, all.on_issue, all.on_insert, all.on_split,
          all.on_queue, all.on_remap, all.on_waking, all.on_switch, all.on_call_exit, all.on_call_entry}) {
        if (bpf_program__autoload(program) && !attach_to(nullptr, program)) {
            return fail_errno(errno, fmt::format("cannot attach to {}", bpf_program__section_name(program)),
                              run_as_root);
        }
    }
    return {};
}

void Session::enter_backends(const std::vector<wbt_backend>& backends) {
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
    return run_once(programs_->progs.sweep_tasks) != 0;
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
