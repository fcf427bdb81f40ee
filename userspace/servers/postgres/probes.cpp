#include "userspace/servers/postgres/probes.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <array>
#include <cstring>
#include <map>
#include <thread>
#include <unordered_map>

#include "analysis/base/text.h"
#include "userspace/probe/btf.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"
#include "userspace/sys/pid_namespace.h"
#include "userspace/sys/processes.h"

// bpftool writes C's name for the type into the skeleton, and only GCC's headers define it for C++.
#ifndef _Bool
#define _Bool bool
#endif
#include "postgres.skel.h"

namespace wbt::postgres {

namespace {

// The one that the tracer names, so that a backend's two kinds of wait add up under one process: the unified
// hierarchy's, or, where that is the root, the one that limits its I/O.
std::string cgroup_of(std::uint32_t pid) {
    const std::string lines = read_kernel_file(fmt::format("/proc/{}/cgroup", pid)).value_or("");
    std::string cgroup = "/";
    for (const std::string_view line : split(lines, '\n')) {
        const std::size_t path = line.find(":/");
        if (path == std::string_view::npos || path + 2 == line.size()) continue;
        if (line.starts_with("0::")) return std::string(line.substr(path + 1));
        if (line.substr(0, path).find("blkio") != std::string_view::npos) cgroup = line.substr(path + 1);
    }
    return cgroup;
}

class AttachedProbes : public PostgresProbes {
  public:
    explicit AttachedProbes(const Cluster& cluster)
        : cluster_(cluster),
          program_(fmt::format("/proc/{}/exe", *cluster.postmaster)),
          postmaster_(handle_of(*cluster.postmaster)),
          phases_(cluster.major_version) {}

    Result<void> attach_all(bool lock_waits) {
        const auto done_offsets = probe_offsets(program_, "checkpoint__done");
        if (done_offsets.empty()) return fail("the server was built without --enable-dtrace");
        libbpf_set_print(nullptr);
        object_.reset(postgres_bpf__open_opts(&without_module_types));
        if (object_) object_->rodata->reader_namespace = pid_namespace();
        if (object_ && !lock_waits) {
            bpf_map__set_max_entries(object_->maps.events, 64 * kib);
            bpf_map__set_max_entries(object_->maps.wait_starts, 1);
        }
        if (!object_ || postgres_bpf__load(object_.get()) != 0)
            return fail_errno(errno, "cannot load the programs for the server's probes");
        ring_.reset(ring_buffer__new(bpf_map__fd(object_->maps.events), on_event, this, nullptr));
        if (!ring_) return fail_errno(errno, "cannot map the ring for the server's probes");
        const auto& programs = object_->progs;
        // Last probe first, so that no checkpoint is seen to start and then not to end.
        for (const std::uint64_t offset : done_offsets) {
            WBT_CHECK(keep(
                bpf_program__attach_uprobe(programs.checkpoint_done, false, -1, program_.c_str(), offset),
                "checkpoint__done"));
        }
        WBT_CHECK(attach_usdt(programs.sync_done, "buffer__checkpoint__done"));
        WBT_CHECK(attach_usdt(programs.sync_start, "buffer__checkpoint__sync__start"));
        WBT_CHECK(attach_usdt(programs.buffer_written, "buffer__sync__written"));
        WBT_CHECK(attach_usdt(programs.checkpoint_start, "checkpoint__start"));
        WBT_CHECK(attach_usdt(programs.write_start, "buffer__checkpoint__start"));
        // Before version 10 the probes give a lock's number, not its name.
        counts_log_waits = lock_waits && cluster_.major_version >= 10 &&
                           attach_usdt(programs.wait_done, "lwlock__wait__done") &&
                           attach_usdt(programs.wait_start, "lwlock__wait__start");
        return {};
    }

    void start(EventSink sink, bool thrifty) override {
        sink_ = std::move(sink);
        started_ = trace_now();
        reader_ = std::jthread([this, thrifty](const std::stop_token& stop) {
            std::array<pollfd, 2> awaited{
                {{bpf_map__fd(object_->maps.events), POLLIN, 0}, {postmaster_.get(), POLLIN, 0}}};
            while (!stop.stop_requested() && awaited[1].revents == 0) {
                poll(awaited.data(), thrifty ? awaited.size() : 0, thrifty ? 250 : 10);
                drain();
            }
            drain();
            // A probe keeps the program's file system from being unmounted.
            if (awaited[1].revents != 0) links_.clear();
        });
    }

    void stop() override { reader_ = {}; }

  private:
    Result<void> keep(bpf_link* link, const std::string& probe) {
        if (link == nullptr) return fail_errno(errno, "cannot attach to the server's probe " + probe);
        links_.emplace_back(link, bpf_link__destroy);
        return {};
    }

    Result<void> attach_usdt(const bpf_program* program, const char* probe) {
        return keep(bpf_program__attach_usdt(program, -1, program_.c_str(), "postgresql", probe, nullptr),
                    probe);
    }

    void drain() {
        const Micros now = trace_now();
        ring_buffer__consume(ring_.get());
        if (const std::uint64_t lost = object_->bss->lost_events; lost > lost_) {
            sink_(Loss{.time = now,
                       .duration = now - std::max(drained_, started_),
                       .count = lost - lost_,
                       .counter = "postgres_ring"});
            lost_ = lost;
        }
        // Process numbers get reused.
        if (now / second != drained_ / second) processes_.clear();
        drained_ = now;
    }

    static int on_event(void* state, void* data, std::size_t) {
        postgres_event event{};
        std::memcpy(&event, data, sizeof event);
        static_cast<AttachedProbes*>(state)->handle(event);
        return 0;
    }

    void handle(const postgres_event& event) {
        const ProcessRef process = member(event.pid);
        if (!process) return;
        const auto time = static_cast<Micros>(event.time_ns / 1000);
        if (event.probe != POSTGRES_LOCK_WAIT) {
            for (Phase& phase : phases_.follow(event)) {
                phase.approximate =
                    phase.approximate || time < std::max(started_, trace_now() - oldest_exact);
                phase.time = std::max(time, started_);
                sink_(phase);
            }
        } else if (time > started_ && is_log_lock(event)) {
            sink_(
                LogWait{.time = time,
                        .duration = std::min(static_cast<Micros>(event.duration_ns / 1000), time - started_),
                        .process = process});
        }
    }

    // Null for a process of another cluster, or one that has gone.
    ProcessRef member(std::uint32_t pid) {
        const auto [known, is_new] = processes_.try_emplace(pid);
        if (!is_new) return known->second;
        if (std::string role = cluster_.role_of(pid); !role.empty()) {
            known->second = share(Process{.pid = pid,
                                          .comm = comm_of(pid),
                                          .cgroup = cgroup_of(pid),
                                          .role = std::move(role),
                                          .birth = birth_of(pid)});
        }
        return known->second;
    }

    // It is WALWriteLock up to version 12, then WALWrite. All backends have the name at one address.
    bool is_log_lock(const postgres_event& event) {
        if (const auto known = log_lock_names_.find(event.value); known != log_lock_names_.end())
            return known->second;
        std::array<char, 8> name{};
        const UniqueFd memory(open(fmt::format("/proc/{}/mem", event.pid).c_str(), O_RDONLY | O_CLOEXEC));
        if (pread(memory.get(), name.data(), name.size(), static_cast<off_t>(event.value)) <= 0) return false;
        return log_lock_names_[event.value] = std::string_view(name.data(), name.size()) == "WALWrite";
    }

    Cluster cluster_;
    std::string program_;
    UniqueFd postmaster_;
    CheckpointPhases phases_;
    std::unique_ptr<postgres_bpf, void (*)(postgres_bpf*)> object_{nullptr, postgres_bpf__destroy};
    std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_{nullptr, ring_buffer__free};
    std::vector<std::unique_ptr<bpf_link, int (*)(bpf_link*)>> links_;
    std::unordered_map<std::uint32_t, ProcessRef> processes_;
    std::map<std::uint64_t, bool> log_lock_names_;
    EventSink sink_;
    Micros started_ = 0, drained_ = 0;
    std::uint64_t lost_ = 0;
    std::jthread reader_;  // last, so that it ends first
};

}  // namespace

Result<std::unique_ptr<PostgresProbes>> PostgresProbes::attach(const Cluster& cluster, bool lock_waits) {
    if (!cluster.postmaster)
        return fail(pid_namespace() == 0 ? "the server is not running"
                                         : "the server is not running in this pid namespace");
    auto probes = std::make_unique<AttachedProbes>(cluster);
    WBT_CHECK(probes->attach_all(lock_waits));
    return probes;
}

}  // namespace wbt::postgres
