#include "analysis/trace/entities.h"

#include <algorithm>
#include <functional>
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"

namespace wbt {
namespace {

std::uint64_t hash_of(std::uint64_t number) {
    return number;
}

std::uint64_t hash_of(const std::string& text) {
    return std::hash<std::string>{}(text);
}

template <class T>
std::uint64_t hash_of(const std::shared_ptr<const T>& shared) {
    return shared ? shared->key : 0;
}

template <class... Fields>
std::uint64_t combine(std::uint64_t key, const Fields&... fields) {
    ((key = (key ^ hash_of(fields)) * 0x9e3779b97f4a7c15U, key ^= key >> 29), ...);
    return key;
}

// io_uring's workers stand in for whichever thread asked.
std::uint64_t job_in(std::string_view name) {
    if (name.starts_with("iou-")) return 0;
    std::uint64_t hash = 5;
    for (const char letter : name) {
        if (letter < '0' || letter > '9') hash = combine(hash, static_cast<unsigned char>(letter));
    }
    return hash;
}

// "podUID" under the cgroupfs driver, and "kubepods-burstable-podUID.slice" under systemd, where a dash would
// start another level.
std::string pod_uid_in(std::string_view name) {
    if (contains(name, ".slice")) {
        name = name.substr(0, name.find(".slice"));
        name.remove_prefix(name.rfind('-') + 1);
    }
    std::string uid(name.starts_with("pod") ? name.substr(3) : "");
    std::ranges::replace(uid, '_', '-');
    return uid;
}

}  // namespace

TaskRef as_client(const Task& helper) {
    return share(Task{helper.client->pid, helper.client->comm, helper.session});
}

bool have_other_jobs(const Task& one, const Task& other) {
    if (one.name == other.name) return false;
    const std::uint64_t job = job_in(one.name), other_job = job_in(other.name);
    return job != other_job && job != 0 && other_job != 0;
}

std::uint64_t job_hash(const Process& process, const TaskRef& task) {
    const std::uint64_t job = task ? job_in(task->name) : 0;
    return combine(job == job_in(process.comm) ? 0 : job, std::string(process.role_or_comm()));
}

std::uint64_t work_hash(const ProcessRef& process, const TaskRef& task) {
    if (!process) return 0;
    return task ? combine(job_hash(*process, task), process, task->session.query)
                : combine(job_hash(*process, task), process, std::string());
}

TaskRef share(Task task) {
    const ServerSession& session = task.session;
    task.key = combine(6, task.tid, task.name, task.client, session.user, session.database,
                       session.application, session.query);
    return std::make_shared<const Task>(std::move(task));
}

ProcessRef share(Process process) {
    process.key = combine(1, process.comm, process.pid, process.cgroup, process.role, process.birth,
                          process.pod, process.container_name);
    return std::make_shared<const Process>(std::move(process));
}

StackRef share(Stack stack) {
    stack.key = 2;
    for (const std::string& frame : stack.frames) stack.key = combine(stack.key, frame);
    return std::make_shared<const Stack>(std::move(stack));
}

OriginRef share(Origin origin) {
    origin.key =
        combine(3, static_cast<std::uint64_t>(origin.detail), static_cast<std::uint64_t>(origin.cause),
                origin.process, origin.path, origin.inferred, origin.user_stack, origin.task, origin.dirtier,
                origin.dirtier_task);
    return std::make_shared<const Origin>(std::move(origin));
}

SiteRef share(Site site) {
    site.key = combine(4, site.process, site.tid, static_cast<std::uint64_t>(site.call), site.path,
                       site.disks, site.victim, site.task);
    return std::make_shared<const Site>(std::move(site));
}

CgroupOwner owner_of_cgroup(std::string_view path) {
    constexpr std::size_t id_length = 64;
    constexpr std::string_view lxc_prefix = "lxc.payload.";
    CgroupOwner owner;
    bool in_kubernetes = false;
    for (std::string_view name : split(path, '/')) {
        if (name.ends_with(".service") || name.ends_with(".scope")) owner.unit = name;
        if (name.starts_with(lxc_prefix)) owner.container = name.substr(lxc_prefix.size());
        in_kubernetes = in_kubernetes || contains(name, "kubepods");
        if (in_kubernetes && owner.pod_uid.empty()) owner.pod_uid = pod_uid_in(name);
        // "ID" under the cgroupfs driver; "docker-ID.scope", "cri-containerd-ID.scope" and so on under
        // systemd; "SLICE:cri-containerd:ID" where only the kubelet uses systemd.
        if (name.ends_with(".scope")) name = name.substr(0, name.rfind('.'));
        const std::string_view id = name.substr(name.find_last_of("-:") + 1);
        if (id.size() == id_length && made_of(id, "0123456789abcdef")) {
            owner.container = id.substr(0, 12);
        }
    }
    return owner;
}

}  // namespace wbt
