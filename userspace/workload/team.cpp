#include "userspace/workload/team.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <filesystem>

#include "analysis/base/text.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"
#include "userspace/sys/signals.h"
#include "userspace/sys/storage.h"
#include "userspace/workload/operations.h"
#include "userspace/workload/tally.h"

namespace wbt::workload {
namespace {

constexpr Micros nap = 20 * millisecond;
constexpr const char* cgroup_root = "/sys/fs/cgroup";

// Zeroed, and paid for only where it is touched.
template <class T>
T* shared_memory(std::size_t count) {
    void* memory =
        mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? nullptr : static_cast<T*>(memory);
}

Result<void> set_in_cgroup(const std::string& file, const std::string& value) {
    return write_all(UniqueFd(open(file.c_str(), O_WRONLY | O_CLOEXEC)).get(), value, file);
}

Result<void> limit_writes(const std::string& cgroup, const std::filesystem::path& file,
                          std::uint64_t bytes_per_s) {
    WBT_TRY(storage, describe_storage({file.parent_path()}));
    for (const Disk& disk : storage.disks) {
        const std::string number = read_kernel_file("/sys/block/" + disk.name + "/dev").value_or("");
        if (const auto set =
                set_in_cgroup(cgroup + "/io.max", fmt::format("{} wbps={}", number, bytes_per_s));
            !set)
            return fail("cannot set io.max for " + disk.name + ", which takes CONFIG_BLK_DEV_THROTTLING");
    }
    return {};
}

const char* direction_of(Work work) {
    return work == Work::direct_reads ? "read" : work == Work::commits ? "sync" : "write";
}

}  // namespace

struct Team::Signals {
    std::atomic<bool> has_begun;
    std::atomic<std::int64_t> start_ns, end_ns;  // 0 until then
};

struct Team::Desk {
    std::atomic<bool> is_ready;
    std::array<char, 512> error;
    Tally tally;
};

Result<std::unique_ptr<Team>> Team::prepare(std::vector<Job> jobs, const std::string& directory) {
    std::unique_ptr<Team> team(new Team(std::move(jobs)));
    WBT_CHECK(team->start(directory));
    return team;
}

Team::~Team() {
    for (const pid_t child : children_) {
        if (child != 0) kill(child, SIGKILL), waitpid(child, nullptr, 0);
    }
    for (const auto& [job, cgroup] : cgroups_) rmdir(cgroup.c_str());
    if (signals_ != nullptr) munmap(signals_, sizeof(Signals));
    if (desks_ != nullptr) munmap(desks_, (jobs_.size() + 1) * sizeof(Desk));
}

// Empty when it has none. Turning the controllers on would change the whole machine, so that is left to the
// user.
std::string Team::cgroup_for(const Job& job) {
    if (!job.cgroup_rate || cgroups_.contains(job.name)) return job.cgroup_rate ? cgroups_[job.name] : "";
    const std::string controllers =
        read_kernel_file(fmt::format("{}/cgroup.subtree_control", cgroup_root)).value_or("");
    const std::string cgroup = fmt::format("{}/wbtrace-{}-{}", cgroup_root, getpid(), job.name);
    if (lists(controllers, "io") && lists(controllers, "memory") && mkdir(cgroup.c_str(), 0755) == 0)
        return cgroups_[job.name] = cgroup;
    warnings_ = {
        "the writers ran in no cgroups of their own, so cgroup writeback was not tested: that takes root, "
        "CONFIG_MEMCG, CONFIG_BLK_CGROUP, and +io +memory in /sys/fs/cgroup/cgroup.subtree_control"};
    return "";
}

Result<void> Team::start(const std::string& directory) {
    signals_ = shared_memory<Signals>(1);
    desks_ = shared_memory<Desk>(jobs_.size() + 1);
    if (signals_ == nullptr || desks_ == nullptr) return fail_errno(errno, "cannot start the jobs");
    if (std::ranges::count(jobs_, Work::dontcache, &Job::work) > 0 && !takes_dontcache(directory)) {
        warnings_.emplace_back(
            "this kernel or file system has no RWF_DONTCACHE (Linux 6.14 and later), so plain writes were "
            "measured");
        for (Job& job : jobs_) job.work = job.work == Work::dontcache ? Work::stream : job.work;
    }
    for (std::size_t index = 0; index < jobs_.size(); ++index) {
        const std::string cgroup = cgroup_for(jobs_[index]);
        const pid_t child = fork();
        if (child < 0) return fail_errno(errno, "cannot start the jobs");
        if (child == 0) {
            const Result<void> done =
                work(index, fmt::format("{}/wbt-{}.{}", directory, jobs_[index].name, index), cgroup);
            if (!done) done.error().message.copy(desks_[index].error.data(), desks_[index].error.size() - 1);
            _exit(done ? 0 : 1);
        }
        children_.push_back(child);
    }
    while (
        !std::all_of(desks_, desks_ + jobs_.size(), [](const Desk& desk) { return desk.is_ready.load(); })) {
        WBT_CHECK(check());
        if (!sleep_until(trace_now() + nap)) return fail("interrupted");
    }
    return {};
}

Result<void> Team::work(std::size_t index, const std::string& path, const std::string& cgroup) {
    const Job& job = jobs_[index];
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, job.name.c_str());
    if (!cgroup.empty()) {
        if (job.cgroup_rate > 0U) WBT_CHECK(limit_writes(cgroup, path, *job.cgroup_rate));
        WBT_CHECK(set_in_cgroup(cgroup + "/cgroup.procs", "0"));
    }
    WBT_TRY(operate, prepare_job(job, path));
    desks_[index].is_ready = true;
    while (!signals_->has_begun) usleep(nap);
    for (std::uint64_t nth = 0; signals_->end_ns == 0; ++nth) {
        const std::int64_t from = read_clock_ns();
        WBT_CHECK(operate(nth));
        const std::int64_t to = read_clock_ns(), start = signals_->start_ns, end = signals_->end_ns;
        if (start != 0) desks_[index].tally.add(from - start, to - start, end != 0 ? end - start : INT64_MAX);
        if (job.pause > 0) usleep(static_cast<useconds_t>(job.pause));
    }
    return {};
}

void Team::begin() {
    signals_->has_begun = true;
}

void Team::measure_from(Micros start) {
    signals_->start_ns = start * 1000;
}

Result<void> Team::check() {
    for (std::size_t index = 0; index < children_.size(); ++index) {
        int status = 0;
        if (children_[index] == 0 || waitpid(children_[index], &status, WNOHANG) <= 0) continue;
        children_[index] = 0;
        if (status == 0) continue;
        return fail(WIFSIGNALED(status) ? fmt::format("the job {} was killed by signal {}", jobs_[index].name,
                                                      WTERMSIG(status))
                                        : desks_[index].error.data());
    }
    return {};
}

void Team::end() {
    signals_->end_ns = read_clock_ns();
}

Result<std::vector<JobResult>> Team::results() {
    while (std::ranges::count(children_, 0) < std::ssize(children_)) {
        if (!sleep_until(trace_now() + nap)) return fail("interrupted");
        WBT_CHECK(check());
    }
    std::vector<JobResult> results;
    std::vector<const Tally*> copies;
    for (std::size_t index = 0; index < jobs_.size(); ++index) {
        const Job& job = jobs_[index];
        copies.push_back(&desks_[index].tally);
        if (index + 1 < jobs_.size() && jobs_[index + 1].name == job.name) continue;
        JobResult& result = results.emplace_back(result_of(std::exchange(copies, {}), job.block_bytes,
                                                           (signals_->end_ns - signals_->start_ns) / 1000));
        result.job = job.name;
        result.direction = direction_of(job.work);
        // Its rate only mirrors its latency.
        if (job.pause > 0) result.per_s = result.bytes_per_s = result.variation = std::nullopt;
    }
    return results;
}

}  // namespace wbt::workload
