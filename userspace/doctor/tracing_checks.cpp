#include <cstring>

#include "userspace/doctor/checks.h"
#include "userspace/probe/session.h"
#include "userspace/symbols/symbols.h"

namespace wbt::doctor {
namespace {

template <class T>
Check check_of(const std::string& name, const Result<T>& result, const std::string& if_ok) {
    if (result) return {name, Status::ok, if_ok};
    return {name, Status::problem, result.error().message, result.error().remedy};
}

}  // namespace

std::vector<Check> check_tracing(const Storage& storage, const Session::OnRefusal& on_refusal) {
    std::vector<Check> checks{
        check_of("privileges", check_privileges(), "this user may trace the kernel"),
        check_of("btf", check_btf(), "the kernel has BTF type information"),
        check_of("block_device", require_block_devices(storage), "the file system is on a block device"),
    };
    for (const Check& check : checks) {
        if (check.status != Status::ok) return checks;
    }
    std::vector<Lack> lacks;
    // Those of record and of watch, with all their code. No program starts at this server's address.
    wbt_server server{};
    std::memset(&server, 1, sizeof server);
    for (const SessionOptions& options : {SessionOptions{.user_stacks = true, .server = server},
                                          {.hook_calls = false, .server = server, .may_rest = true}}) {
        const auto session = Session::open(storage, options, on_refusal);
        if (!session) {
            checks.push_back(check_of("hooks", session, ""));
            return checks;
        }
        for (const Lack& lack : (*session)->lacks()) {
            if (std::ranges::count(lacks, lack) == 0) lacks.push_back(lack);
        }
    }
    checks.push_back({"hooks", Status::ok, "the BPF programs load and attach"});
    for (const Lack& lack : lacks)
        checks.push_back(
            {"hooks", Status::warning, lack.words, "another kernel may have it; all else works as it is"});
    checks.push_back(KernelSymbols::visible()
                         ? Check{"symbols", Status::ok, "kernel stacks can be named"}
                         : Check{"symbols", Status::warning,
                                 "kernel addresses are hidden, so where a task waited will be unknown",
                                 "sysctl kernel.kptr_restrict=1, and run as root or with CAP_SYSLOG"});
    return checks;
}

}  // namespace wbt::doctor
