#include "userspace/servers/postgres/cluster.h"

#include <fmt/core.h>

#include "analysis/base/text.h"
#include "userspace/sys/child_process.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"

namespace wbt::postgres {
namespace {

namespace fs = std::filesystem;

// A stalled server must not hold up the recording of its stall.
constexpr Micros time_allowed = 3 * second;
constexpr std::size_t most_relations = 10'000;

constexpr const char* databases_query =
    "SELECT datname FROM pg_database WHERE datallowconn AND NOT datistemplate ORDER BY oid DESC";

// It takes no lock on any table. The largest come first, then the newest, whose size is not yet known.
constexpr const char* relations_query = R"(
    SELECT pg_relation_filepath(c.oid) || ' ' || CASE WHEN t.oid IS NULL THEN '' ELSE 'TOAST of ' END
           || CASE WHEN n.nspname IN ('public', 'pg_catalog') THEN '' ELSE n.nspname || '.' END
           || coalesce(t.relname, c.relname)
    FROM pg_class c LEFT JOIN pg_class t ON t.reltoastrelid = c.oid
         JOIN pg_namespace n ON n.oid = coalesce(t.relnamespace, c.relnamespace)
    WHERE pg_relation_filepath(c.oid) IS NOT NULL AND c.relpersistence <> 't'
    ORDER BY c.relpages DESC, c.oid DESC LIMIT 5000)";

class Psql {
  public:
    static Result<Psql> of(const Cluster& cluster) {
        if (!cluster.postmaster) return fail("the server is not running");
        if (cluster.owner == 0) return fail("the data directory belongs to root");
        // Lines 4 and 5 of postmaster.pid are the port and the first socket directory.
        const std::string content =
            read_cluster_file(fs::path(cluster.data_directory) / "postmaster.pid").value_or("");
        const auto lines = split(content, '\n');
        if (lines.size() < 5 || !lines[4].starts_with('/') || lines[4].find(',') != std::string_view::npos) {
            return fail("the server has no Unix socket");
        }
        WBT_TRY(owner, find_user(std::to_string(cluster.owner)));
        std::error_code error;
        const fs::path beside_server =
            fs::read_symlink(fmt::format("/proc/{}/exe", *cluster.postmaster), error).parent_path() / "psql";
        Psql psql;
        psql.options_ = {
            .argv = {beside_server.is_absolute() && fs::exists(beside_server, error) ? beside_server.string()
                                                                                     : "psql",
                     "-XAtqw0", "-h", std::string(lines[4]), "-p", std::string(lines[3]), "-c"},
            .user = owner,
            .environment = {"PGAPPNAME=wbtrace", "PGHOSTADDR=", "PGCLIENTENCODING=UTF8",
                            "PGOPTIONS=-c search_path=pg_catalog -c statement_timeout=3s"},
            .directory = "/"};
        return psql;
    }

    // The rows, each ended by a zero byte.
    Result<std::string> ask(std::string_view database, const char* query) const {
        ChildOptions options = options_;
        options.argv.emplace_back(query);
        // As an argument, a database's name could be read as a connection string.
        options.environment.push_back("PGDATABASE=" + std::string(database));
        WBT_TRY(ended, run_to_end(options, {}, deadline_));
        if (!ended.status) return fail("the server did not answer psql in time");
        if (ended.status == 0) return ended.output;
        const std::string& complaint = ended.errors;
        // Redaction leaves out what follows the name.
        return fail((complaint.starts_with("psql: ") ? "" : "psql: ") +
                    complaint.substr(0, complaint.find('\n')));
    }

    bool has_time() const { return trace_now() < deadline_; }

  private:
    ChildOptions options_;
    Micros deadline_ = trace_now() + time_allowed;
};

}  // namespace

Result<void> read_relation_names(const Cluster& cluster, Server& server) {
    WBT_TRY(psql, Psql::of(cluster));
    auto databases = psql.ask("postgres", databases_query);
    if (!databases && psql.has_time()) databases = psql.ask("template1", databases_query);
    WBT_CHECK(databases);
    for (const std::string_view database : split(*databases, '\0')) {
        if (!psql.has_time() || server.relations.size() >= most_relations) break;
        // One database that refuses the login leaves the others' names as good as before.
        const std::string rows = psql.ask(database, relations_query).value_or("");
        for (const std::string_view row : split(rows, '\0')) {
            const std::size_t space = row.find(' ');
            server.relations[std::string(row.substr(0, space))] = std::string(row.substr(space + 1));
        }
    }
    return {};
}

}  // namespace wbt::postgres
