// MySQL and MariaDB with InnoDB. MariaDB's threads have no names, so files and calls tell its work apart.
#include "analysis/base/scanner.h"
#include "analysis/servers/mysql/log.h"
#include "analysis/servers/setting.h"

namespace wbt::mysql {
namespace {

bool is_surely(const Server& server, std::string_view name, std::string_view values) {
    return std::ranges::count(server.doubted, name) == 0 &&
           lists(values, Setting(server, std::string(name), "").text());
}

bool is_redo_log(std::string_view file) {
    return file.starts_with("ib_logfile") || file.starts_with("#ib_redo") || file == "#innodb_redo";
}

// NAME.000017
bool is_binary_log(std::string_view file) {
    const std::string_view number = file.substr(file.rfind('.') + 1);
    return number.size() >= 6 && number != file && made_of(number, "0123456789") && !contains(file, "relay");
}

bool is_tablespace(std::string_view file) {
    return file.ends_with(".ibd") || file.ends_with(".dblwr") || file.starts_with("ibdata") ||
           file.starts_with("undo");
}

// Then clients may have waited for free pages, which more room in the log does not give.
bool reads_much(const Report& report) {
    return std::ranges::any_of(
        report.disks, [](const DiskTotals& disk) { return disk.read_bytes > disk.written_bytes / 10; });
}

std::vector<Advice> on_full_redo_log(const Server& server, const Suspect& suspect) {
    // MySQL from 8.0.30 has one setting for all of the log.
    const bool has_capacity = server.settings.contains("innodb_redo_log_capacity");
    const Setting size(server, has_capacity ? "innodb_redo_log_capacity" : "innodb_log_file_size", "96M");
    const auto bytes = static_cast<std::uint64_t>(std::max<double>(4 * size.bytes().value_or(0), gib));
    const bool is_dynamic = has_capacity || suspect.comm() == "mariadbd";
    const std::string change = fmt::format("{}={}M", size.name(), bytes / mib);
    return {suspect.advise({"mysql.redo_log", change,
                            is_dynamic ? fmt::format("SET GLOBAL {} = {};", size.name(), bytes) : change,
                            "disk space, and a longer recovery after a crash; put it in my.cnf too"},
                           size.cited())};
}

class MySql : public Profile {
  public:
    MySql()
        : Profile({.name = "mysql",
                   .title = "MySQL or MariaDB",
                   .programs = "mysqld mariadbd",
                   .public_programs = "mysqld mariadbd connection ib_log_flush ib_log_writer ib_pg_flush_co",
                   .public_files = "mysql ibdata1 ib_logfile0 ib_logfile1 #innodb_redo",
                   .public_values = "o_direct o_dsync o_direct_no_fsync"}) {}

    Role role_of(const Server& server, const Doer& doer) const override {
        if (!lists(programs, doer.process.comm)) return {};
        const bool syncs = doer.how == Detail::fsync || doer.how == Detail::fdatasync;
        const bool makes_room =
            doer.thread.starts_with("ib_log_checkpt") || doer.thread.starts_with("ib_log_files");
        if (is_redo_log(doer.file()) && !makes_room) {
            constexpr std::string_view durability = "innodb_flush_log_at_trx_commit";
            const bool by_timer = syncs && is_surely(server, durability, "0 2");
            return {.job = by_timer ? Job::other : Job::clients,
                    .work = "redo log write",
                    .is_helper = !by_timer && doer.thread.starts_with("ib_log_"),
                    .follows_the_load = true,
                    .rare_under = by_timer ? durability : ""};
        }
        if (is_binary_log(doer.file())) {
            const bool rotates = syncs && is_surely(server, "sync_binlog", "0");
            return {.job = Job::clients,
                    .work = rotates ? "binary log rotation" : "binary log write",
                    .follows_the_load = true,
                    .rare_under = rotates ? "sync_binlog" : ""};
        }
        // Its path can be the directory of many tables.
        const bool writes_pages =
            doer.thread != "connection" &&
            (doer.how == Detail::direct_write ||
             (is_tablespace(doer.file()) && (syncs || lists("write io_submit io_uring", name_of(doer.how)))));
        if (writes_pages || doer.thread.starts_with("ib_pg_flush") || makes_room)
            return {Job::backlog, "page flushing"};
        return {.job = doer.thread.starts_with("ib_") ? Job::other : Job::clients,
                .idles_on_socket = doer.thread == "connection"};
    }

    std::vector<Advice> advise(const Server& server, const Report& report,
                               const Suspect& suspect) const override {
        if (suspect.work == "page flushing" && suspect.throttle != nullptr &&
            (suspect.throttle->kind == "redo_log" || !reads_much(report)))
            return on_full_redo_log(server, suspect);
        const Setting size(server, "max_binlog_size", "1G");
        if (suspect.work != "binary log rotation" || size.bytes() <= 8 * mib) return {};
        return {suspect.advise(
            {"mysql.max_binlog_size", "max_binlog_size=4M", "SET GLOBAL max_binlog_size = 4194304;",
             "many more binary log files; put it in my.cnf too"},
            "a rotation syncs the whole file while commits wait, and " + size.cited())};
    }

    std::unique_ptr<NoticeReader> notice_reader() const override { return read_notices(); }
    void note_figures(std::string_view line, LogFigures& into) const override { note_redo_log(line, into); }
    std::vector<Advice> advise_without_trace(const Report& of) const override { return advise_from_log(of); }
};

}  // namespace

const Profile& profile() {
    static const MySql mysql;
    return mysql;
}

}  // namespace wbt::mysql
