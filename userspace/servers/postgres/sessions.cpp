#include "userspace/servers/postgres/sessions.h"

#include <fmt/core.h>
#include <sys/uio.h>

#include <cstring>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/servers/postgres/profile.h"
#include "userspace/servers/postgres/server_memory.h"
#include "userspace/servers/postgres/statement.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/processes.h"

namespace wbt::postgres {
namespace {

// The numbers and offsets below are those of the server's headers up to this version.
constexpr int last_known_version = 18;

// The first byte of a wait event.
enum WaitClass : std::uint8_t { light_lock = 1, heavy_lock = 3, buffer_pin = 4, ipc = 8, io = 10 };

wbt_server layout_of(const Cluster& cluster, const ServerMemory& memory, const SessionChoices& choices) {
    const auto symbol = [&](std::string_view name) { return memory.address_of(name).value_or(0); };
    const int version = cluster.major_version;
    wbt_server layout{.start_code = memory.start_code(),
                      .postmaster = static_cast<__u32>(cluster.postmaster.value_or(0)),
                      .log_wait = light_lock << 24 | 8,  // WALWrite
                      .follows_log_waits = choices.log_waits,
                      .statement = choices.statements ? symbol("debug_query_string") : 0,
                      .application = symbol("application_name")};
    if (version < 12 || version > last_known_version) return layout;
    layout.wait = symbol("my_wait_event_info");
    layout.status = symbol("MyBEEntry");
    layout.status_to_statement = 248;                                                     // st_activity_raw
    if (const std::uint64_t usage = symbol("pgWalUsage")) layout.log_bytes = usage + 16;  // wal_bytes
    if (version < 18) return layout;
    layout.type = symbol("MyBackendType");
    layout.worker_type = 12;  // B_IO_WORKER
    layout.number = symbol("MyProcNumber");
    // A worker keeps its request where the report of an error would find it.
    layout.context = layout.type != 0 && layout.number != 0 ? symbol("error_context_stack") : 0;
    layout.context_to_request = 16;  // ErrorContextCallback.arg
    layout.request_to_owner = 16;    // PgAioHandle.owner_procno
    return layout;
}

std::string_view text_in(std::span<const char> bytes) {
    return {bytes.data(), strnlen(bytes.data(), bytes.size())};
}

// What cannot be read stays as it was.
template <class T>
void read_into(T& into, std::uint32_t pid, std::uint64_t address) {
    const iovec local{&into, sizeof into};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's.
    const iovec remote{reinterpret_cast<void*>(address), sizeof into};
    process_vm_readv(static_cast<pid_t>(pid), &local, 1, &remote, 1, 0);
}

// As the kernel side would have, had it seen the process go to sleep.
wbt_backend read_backend(std::uint32_t pid, const wbt_server& layout) {
    const auto pointer_at = [&](std::uint64_t address) {
        std::uint64_t pointer = 0;
        read_into(pointer, pid, address);
        return pointer;
    };
    wbt_backend backend{.waiting_since = static_cast<__u64>(trace_now()) * 1000, .birth = birth_of(pid)};
    wbt_session& session = backend.session;
    session.task = {.type = WBT_TASK, .key = 1, .pid = pid, .tid = pid};
    comm_of(pid).copy(reinterpret_cast<char*>(session.task.name), sizeof session.task.name);
    title_of(pid).copy(session.title, sizeof session.title);
    read_into(session.application, pid, pointer_at(layout.application));
    if (layout.statement != 0) {
        const std::uint64_t running = pointer_at(layout.statement);
        read_into(
            session.statement, pid,
            running != 0 ? running : pointer_at(pointer_at(layout.status) + layout.status_to_statement));
    }
    backend.statement_size = text_in(session.statement).size();
    read_into(backend.wait, pid, pointer_at(layout.wait));
    if (wait_named(backend.wait).name.empty() ||
        (backend.wait == layout.log_wait && layout.follows_log_waits == 0))
        backend.wait = 0;
    return backend;
}

}  // namespace

// "postgres: [CLUSTER: ]USER DATABASE HOST ACTIVITY". Where a name has a blank, nothing tells the two apart.
ServerSession login_in_title(std::string_view title) {
    const std::size_t colon = title.rfind(": ");
    if (colon == std::string_view::npos) return {};
    std::vector<std::string_view> words = split(title.substr(colon + 2), ' ');
    const auto host = std::ranges::find_if(words, [](std::string_view word) {
        return word == "[local]" || (word.ends_with(')') && !word.starts_with('(') && contains(word, "("));
    });
    if (host == words.end()) {
        const bool vacuums = words.size() == 3 && words[0] == "autovacuum" && words[1] == "worker";
        return {.database = std::string(vacuums ? words[2] : "")};
    }
    words.erase(host, words.end());
    if (words.size() > 1 && words[0] == "walsender") words.erase(words.begin());
    if (words.empty() || words.size() > 2) return {};
    return {std::string(words[0]), std::string(words.size() == 2 ? words[1] : "")};
}

// In the words of pg_stat_activity. The numbers within the other classes change with each version.
ServerWait wait_named(std::uint32_t code) {
    constexpr std::array locks{"relation", "extend",        "frozenid",   "page",
                               "tuple",    "transactionid", "virtualxid", "spectoken",
                               "object",   "userlock",      "advisory",   "applytransaction"};
    const std::size_t number = code & 0xffff;
    switch (code >> 24) {
        case light_lock:
            return {"LWLock", true};
        case heavy_lock:
            return {number < locks.size() ? fmt::format("Lock:{}", locks[number]) : "Lock", true};
        case buffer_pin:
            return {"BufferPin", true};
        case ipc:
            return {"IPC", false};
        case io:
            return {"IO", false};
        default:
            return {};
    }
}

Result<std::vector<std::string>> sense_sessions(const Cluster& cluster, SessionChoices choices,
                                                ServerSenses& senses) {
    if (!cluster.postmaster) return fail("the server is not running here");
    WBT_TRY(memory, ServerMemory::of(*cluster.postmaster));
    const wbt_server layout = senses.layout = layout_of(cluster, memory, choices);
    senses.wait_of = wait_named;
    senses.role_of = [](const wbt_session& raw) { return role_in_title(text_in(raw.title)); };
    senses.running_backends = [cluster, layout] {
        std::vector<wbt_backend> backends;
        for (const std::uint32_t pid : all_pids()) {
            if (pid != layout.postmaster && !cluster.role_of(pid).empty())
                backends.push_back(read_backend(pid, layout));
        }
        return backends;
    };
    senses.session_of = [logins = std::move(choices.settings)](const wbt_session& raw) {
        const std::string_view title = text_in(raw.title), statement = text_in(raw.statement);
        const auto leader = number_after(title, ": parallel worker for PID");
        ServerSession session =
            login_in_title(leader ? title_of(static_cast<std::uint32_t>(*leader)) : title);
        session.application = std::string(text_in(raw.application));
        session.query =
            without_literals(statement) + (statement.size() + 1 >= sizeof raw.statement ? " ..." : "");
        session.settings = logins.of(session.user, session.database);
        return session;
    };

    std::vector<std::string> limitations;
    if (layout.application == 0 || (choices.statements && layout.statement == 0))
        limitations.emplace_back(
            "the server's program does not export its sessions, so they are known by their process titles "
            "alone");
    if (layout.wait == 0)
        limitations.emplace_back(
            "this server's waits for its own locks are not followed; those of versions 14 to 18 are");
    if (layout.log_bytes == 0)
        limitations.emplace_back(
            "this server does not show who produced its WAL, so a flush is put down to who asked for it");
    return limitations;
}

}  // namespace wbt::postgres
