// The part of a session that loads and attaches as much as this kernel takes.
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/sysmacros.h>

#include <bit>
#include <cstring>
#include <set>

#include "analysis/base/text.h"
#include "bpf/events.h"
#include "tracer.skel.h"
#include "userspace/probe/bpf_access.h"
#include "userspace/probe/btf.h"
#include "userspace/probe/hooks.h"
#include "userspace/probe/session.h"
#include "userspace/sys/pid_namespace.h"
#include "userspace/sys/user.h"

namespace wbt {
namespace {

constexpr const char* run_as_root = "run it with sudo, or give it CAP_BPF, CAP_PERFMON and CAP_SYSLOG";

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

// Verifying a program takes time, so only those that can fire are loaded.
std::vector<OptionalHook> wanted_hooks(const Storage& storage, const SessionOptions& options) {
    const auto types = file_system_types(storage);
    const bool wants_timer = options.server.log_bytes != 0 || !options.hook_calls;
    std::vector<OptionalHook> hooks = optional_hooks();
    std::erase_if(hooks, [&](const OptionalHook& hook) {
        return !types.contains(hook.file_system) || (hook.program == "on_timer" && !wants_timer);
    });
    return hooks;
}

bool is_optional(std::string_view program) {
    return std::ranges::count(optional_hooks(), program, &OptionalHook::program) > 0 ||
           std::ranges::count(queries(), program, &Query::program) > 0;
}

// Each of these features turns on code in the required hooks.
std::vector<SessionOptions> ever_fewer_features(const SessionOptions& wanted) {
    std::vector<SessionOptions> choices{wanted};
    const auto add_each = [&](const auto& take_away) {
        for (SessionOptions options : std::vector(choices)) {
            take_away(options);
            choices.push_back(options);
        }
    };
    if (wanted.may_rest) add_each([](SessionOptions& options) { options.may_rest = false; });
    if (wanted.user_stacks) add_each([](SessionOptions& options) { options.user_stacks = false; });
    if (wanted.server.postmaster != 0) add_each([](SessionOptions& options) { options.server = {}; });
    return choices;
}

std::vector<Lack> lacks_of(const SessionOptions& wanted, const SessionOptions& granted,
                           const std::set<std::string, std::less<>>& refused) {
    std::vector<Lack> lacks;
    for (const Query& query : queries()) {
        if (!refused.contains(query.program)) continue;
        lacks.push_back({fmt::format("the program {} was refused: {}", query.program, query.without_it),
                         query.stake == Stake::waits});
    }
    if (wanted.may_rest != granted.may_rest)
        lacks.push_back({"the code for resting was refused: watch stays awake, and costs more"});
    if (wanted.user_stacks != granted.user_stacks)
        lacks.push_back({"the code for --stacks was refused: flushes have no user stack"});
    if (wanted.server.postmaster != granted.server.postmaster) {
        lacks.push_back(
            {"the code for PostgreSQL was refused: its statements, and its waits for locks and for the log, "
             "are missed",
             true});
    }
    return lacks;
}

}  // namespace

bool switched_off(std::string_view feature) {
    const char* features = std::getenv("WBTRACE_WITHOUT");
    return features != nullptr && std::ranges::count(split(features, ','), feature) > 0;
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

Result<std::unique_ptr<Session>> Session::open(const Storage& storage, const SessionOptions& options,
                                               const OnRefusal& on_refusal) {
    WBT_CHECK(check_privileges());
    WBT_CHECK(check_btf());
    std::unique_ptr<Session> session(new Session);
    WBT_TRY(granted, session->load(storage, options, on_refusal));
    WBT_CHECK(session->map_ring());
    WBT_CHECK(session->attach(storage, granted, on_refusal));
    return session;
}

// libbpf takes all programs or none, so it is asked again with less each time that the verifier refuses one.
Result<SessionOptions> Session::load(const Storage& storage, const SessionOptions& wanted,
                                     const OnRefusal& on_refusal) {
    std::set<std::string, std::less<>> refused;
    for (const Query& query : queries()) {
        if (switched_off("queries")) refused.emplace(query.program);
    }
    const std::vector<SessionOptions> choices = ever_fewer_features(wanted);
    for (auto choice = choices.begin();;) {
        SessionOptions options = *choice;
        for (const Query& query : queries())
            options.may_rest &= !query.serves_rest || !refused.contains(query.program);
        start_libbpf_log();
        WBT_CHECK(choose_programs(storage, options));
        for (const std::string& name : refused) bpf_program__set_autoload(program_named(name), false);
        const int status = tracer_bpf__load(programs_);
        if (status == 0) {
            lacks_ = lacks_of(wanted, options, refused);
            return options;
        }
        const Refusal refusal = refusal_with(-status);
        if (on_refusal) on_refusal(refusal);
        const bool less_may_do = refusal.is_verifiers() && !refusal.is_lockdown();
        if (less_may_do && is_optional(refusal.program()) && refused.insert(refusal.program()).second)
            continue;
        if (!less_may_do || ++choice == choices.end())
            return Failure(explain("the kernel refused the BPF programs", refusal, Confinement::ours()));
    }
}

bpf_program* Session::program_named(std::string_view name) const {
    return bpf_object__find_program_by_name(programs_->obj, std::string(name).c_str());
}

Result<void> Session::choose_programs(const Storage& storage, const SessionOptions& options) {
    tracer_bpf__destroy(programs_);
    programs_ = tracer_bpf__open_opts(&without_module_types);
    if (programs_ == nullptr) return fail_errno(errno, "cannot open the built-in BPF programs");
    WBT_CHECK(configure(programs_->rodata->config, storage, options));
    programs_->rodata->reader_namespace = pid_namespace();

    for (const OptionalHook& hook : optional_hooks())
        bpf_program__set_autoload(program_named(hook.program), false);
    for (const OptionalHook& hook : wanted_hooks(storage, options))
        bpf_program__set_autoload(program_named(hook.program), true);
    const auto& all = programs_->progs;
    for (bpf_program* program : {all.on_call_entry, all.on_call_exit})
        bpf_program__set_autoload(program, options.hook_calls);
    for (bpf_program* program : {all.look_at_tasks, all.forget_waits})
        bpf_program__set_autoload(program, options.may_rest);
    // Without the calls it needs less, and the ring counts twice in the resident size.
    if (!options.hook_calls)
        bpf_map__set_max_entries(programs_->maps.ring, bpf_map__max_entries(programs_->maps.ring) / 2);
    if (!options.user_stacks) bpf_map__set_max_entries(programs_->maps.user_stacks, 1);
    if (options.server.postmaster == 0) bpf_map__set_max_entries(programs_->maps.backends, 1);
    if (options.server.context == 0) bpf_map__set_max_entries(programs_->maps.clients, 1);
    if (storage.stacked.empty()) bpf_map__set_max_entries(programs_->maps.stacked_bios, 1);
    return {};
}

bool Session::attach_to(const char* tracepoint, const bpf_program* program) {
    UniqueFd link(bpf_raw_tracepoint_open(tracepoint, bpf_program__fd(program)));
    if (!link) return false;
    links_.push_back(std::move(link));
    return true;
}

void Session::attach_optional(const OptionalHook& hook) {
    const bpf_program* program = program_named(hook.program);
    const auto attaches = [&](std::string_view name) {
        return !switched_off(name) && attach_to(name.data(), program) &&
               run_once(programs_->progs.is_never_called, links_.back().get()) == 0;
    };
    const bool is_loaded = bpf_program__autoload(program);
    if (is_loaded && std::ranges::any_of(hook.tracepoints, attaches)) return;
    if (hook.stake == Stake::async_io) times_async_io_ = false;
    if (hook.without_it.empty()) return;
    const bool is_made_up_for =
        hook.stake == Stake::long_sleeps && bpf_program__autoload(programs_->progs.sweep_tasks);
    searches_for_sleeps_ |= is_made_up_for;
    lacks_.push_back({fmt::format("the tracepoint {} {}: {}{}", hook.tracepoints[0],
                                  is_loaded ? "is missing" : "was refused", hook.without_it,
                                  is_made_up_for ? " if it waits less than 75 ms" : ""),
                      hook.stake == Stake::waits || (hook.stake == Stake::long_sleeps && !is_made_up_for)});
}

Result<void> Session::attach(const Storage& storage, const SessionOptions& options,
                             const OnRefusal& on_refusal) {
    for (const FileSystem& system : storage.file_systems) {
        const UniqueFd directory(::open(system.path.c_str(), O_PATH | O_CLOEXEC));
        own_pid_ = run_once(programs_->progs.learn_addresses, directory.get());
    }
    for (const Disk& disk : storage.disks)
        disk_folders_.emplace_back(
            ::open(fmt::format("/sys/block/{}", disk.name).c_str(), O_PATH | O_CLOEXEC));
    unwinder_ = UniqueFd(
        bpf_link_create(bpf_program__fd(programs_->progs.unwind_sleepers), 0, BPF_TRACE_ITER, nullptr));
    for (const OptionalHook& hook : wanted_hooks(storage, options)) attach_optional(hook);

    // Each end comes before its beginning, so that nothing is begun that will never be ended.
    const auto& all = programs_->progs;
    for (const bpf_program* program :
         {all.on_task_freed, all.on_complete, all.on_requeue, all.on_issue, all.on_insert, all.on_split,
          all.on_queue, all.on_remap, all.on_waking, all.on_switch, all.on_call_exit, all.on_call_entry}) {
        if (!bpf_program__autoload(program) || attach_to(nullptr, program)) continue;
        const Refusal refusal = refusal_with(errno);
        if (on_refusal) on_refusal(refusal);
        return Failure(explain(fmt::format("cannot attach to {}", bpf_program__section_name(program)),
                               refusal, Confinement::ours()));
    }
    return {};
}

std::vector<std::string> required_tracepoints() {
    std::vector<std::string> names;
    const std::unique_ptr<tracer_bpf, void (*)(tracer_bpf*)> programs(
        tracer_bpf__open_opts(&without_module_types), tracer_bpf__destroy);
    for (bpf_program* program = nullptr;
         programs && (program = bpf_object__next_program(programs->obj, program)) != nullptr;) {
        const auto words = split(bpf_program__section_name(program), '/');
        if (words[0] == "tp_btf") names.emplace_back(words[1]);
    }
    return names;
}

}  // namespace wbt
