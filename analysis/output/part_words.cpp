#include "analysis/output/part_words.h"

#include <fmt/core.h>

#include "analysis/servers/profile.h"

namespace wbt {
namespace {

std::string led(std::string_view lead, const std::string& words) {
    return words.empty() ? "" : std::string(lead) + words;
}

// `who` and `what` are empty where they are unknown.
std::string flush_words(const Origin& origin, const std::string& who, const std::string& what) {
    const std::string& call = name_of(origin.detail);
    const std::string dirtier =
        origin.dirtier && !origin.is_by_dirtier() ? task_words(*origin.dirtier, origin.dirtier_task) : "";
    if (who.empty()) return fmt::format("a flush ({}){}", call, led(" of ", what));
    if (flushes_everything(origin.detail)) {
        return fmt::format("{} flushing everyone's data with {}{}{}", who, call, led(": ", what),
                           led(", dirtied by ", dirtier));
    }
    const bool is_asked_for = origin.detail >= Detail::sync_file_range;
    return fmt::format("{} flushing{} {} {}{}", who, led(" ", what), is_asked_for ? "with" : "as part of",
                       origin.detail == Detail::o_sync ? "O_SYNC" : call, led(", produced by ", dirtier));
}

std::string other_io_words(const Origin& origin, const std::string& who, const std::string& what) {
    if (who.empty()) return cause_words(origin) + led(" of ", what);
    switch (origin.detail) {
        case Detail::direct_write:
            return fmt::format("{} writing{} with direct I/O", who, led(" ", what));
        case Detail::read:
            return who + " reading" + led(" ", what);
        case Detail::discard:
            return who + " freeing blocks (discard)" + led(" of ", what);
        case Detail::swap:
            return who + " swapping" + led(" ", what);
        default:
            return cause_words(origin) + led(" of ", what) + ", by " + who;
    }
}

std::string deed_words(const Origin& origin, const std::string& who, const std::string& what) {
    const std::string& detail = name_of(origin.detail);
    if (origin.has_producer() && origin.is_by_dirtier())
        return fmt::format("{} filling the write-ahead log{}", who, led(": ", what));
    switch (origin.cause) {
        case Cause::kernel_writeback:
            return (origin.detail == Detail::dirty_throttle
                        ? "kernel writeback throttling writers" + led(", for ", what)
                        : cause_words(origin) + led(" of ", what)) +
                   led(", dirtied by ", who);
        case Cause::app_flush:
            return flush_words(origin, who, what);
        case Cause::journal:
            return fmt::format("the file system's {}{}{}", cause_words(origin), led(", for ", what),
                               led(what.empty() ? ", for " : ", written by ", who));
        case Cause::other_io:
            return other_io_words(origin, who, what);
        case Cause::io_limit:
            return fmt::format("the limit {} of {}", detail,
                               origin.path.empty() ? "a cgroup" : "the cgroup " + origin.path);
        case Cause::device:
            return fmt::format("the device{} itself, slower than its load explains", led(" ", origin.path));
        case Cause::lock:
            if (origin.detail == Detail::freeze) return "a freeze of the file system" + led(", by ", who);
            return fmt::format("a {}{}{}", cause_words(origin), led(" on ", what), led(", held by ", who));
        case Cause::cpu:
            return origin.detail == Detail::running ? "running on a CPU" : "waiting for a CPU";
        case Cause::unexplained:
            break;
    }
    return cause_words(origin) + led(": ", what) + led(", by ", who);
}

// A program that nobody has described commits if it flushes as databases do.
bool is_commit(const Servers& servers, const Origin& origin, const Role& role) {
    if (servers.is_log(origin.path)) return !servers.is_spare_log(origin.path);
    if (role.job == Job::outsider || role.job == Job::unknown)
        return origin.detail == Detail::fdatasync || origin.detail == Detail::o_sync;
    return (role.job == Job::clients || role.is_helper) && !role.is_chore &&
           origin.detail != Detail::sync_file_range;
}

}  // namespace

std::string part_words(const Metadata& metadata, const Part& part, std::size_t more_files,
                       std::size_t processes) {
    const Origin& origin = *part.origin;
    const Servers servers(metadata);
    const Role role = servers.role_of(Doer::of(origin));
    std::string what = servers.file_label(origin.path);
    if (!origin.main_file.empty() && origin.main_file != origin.path) what = led("files in ", what);
    if (more_files > 0 && !what.empty()) what += fmt::format(" and {} more", more_files);
    if (part.bytes > 0) what = format_bytes(part.bytes) + led(" of ", what);
    std::string who = origin.process ? worker_words(origin, servers.work_of(origin)) : "";
    if (origin.process && !part.own) who += cgroup_words(*origin.process);
    if (processes > 1) who += fmt::format(" and {} like it", counted(processes - 1, "other"));
    if (part.sibling && role.job != Job::blocking && !role.is_chore) who += " (another of its threads)";

    std::string words = deed_words(origin, who, what) + (part.inferred ? " (inferred)" : "");
    if (part.is_own_price())
        return (is_commit(servers, origin, role) ? "its own commits: " : "its own flushes: ") + words;
    return part.is_by_itself() && origin.process && !origin.dirtier ? "its own work: " + words : words;
}

std::string cgroup_words(const Process& process) {
    const CgroupOwner owner = owner_of_cgroup(process.cgroup);
    const std::string& container = process.container_name.empty() ? owner.container : process.container_name;
    if (!process.pod.empty()) return container.empty() ? "" : fmt::format(" (container {})", container);
    if (!container.empty()) return " in container " + container;
    if (!owner.unit.empty()) return " in " + owner.unit;
    return process.cgroup.size() > 1 ? " in cgroup " + process.cgroup : "";
}

}  // namespace wbt
