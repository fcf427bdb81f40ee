// All that a PostgreSQL cluster adds to a recording.
#include "userspace/servers/discovery.h"

#include <fmt/core.h>

#include "analysis/base/scanner.h"
#include "analysis/servers/postgres/profile.h"
#include "userspace/servers/postgres/checkpoint_stats.h"
#include "userspace/servers/postgres/late_names.h"
#include "userspace/servers/postgres/probes.h"
#include "userspace/servers/postgres/running_settings.h"
#include "userspace/servers/postgres/sessions.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/pid_namespace.h"

namespace wbt::postgres {
namespace {

class ClusterDiscovery : public Discovery {
  public:
    std::vector<Option> options() override {
        return {
            {"--postgres", "DATADIR", "Trace this PostgreSQL cluster (default: the one that runs on --path)",
             &data_directory_},
            {"--no-psql", "", "Do not connect to PostgreSQL to learn table names and settings", &no_psql_},
            {"--no-log-waits", "", "Do not count PostgreSQL's waits for another's log flush", &no_log_waits_},
            {"--no-statements", "", "Keep SQL statements out of the trace", &no_statements_}};
    }

    Result<void> prepare(RecorderOptions& recorder) override {
        std::vector<std::string>& limitations = recorder.limitations;
        std::vector<std::string>& paths = recorder.paths;
        const bool is_named = !data_directory_.empty();
        if (!is_named) {
            if (paths.empty()) paths = {"."};
            const std::vector<std::string> found = clusters_on(paths);
            if (found.size() > 1) {
                limitations.push_back(
                    fmt::format("{} PostgreSQL clusters run here, so none has roles, sessions or settings; "
                                "choose one with --postgres DATADIR",
                                found.size()));
            }
            if (found.size() != 1) return {};
            data_directory_ = found[0];
        }
        auto described = describe_cluster(data_directory_);
        if (!described) return is_named ? Failure(described.error()) : Result<void>();
        Cluster& cluster = *described;
        Server& server = recorder.servers["postgres"] = std::exchange(cluster.server, {});
        server.is_subject = is_named || contains(recorder.command_line, profile().load_tool);
        if (is_named) paths.insert(paths.begin(), cluster.paths.begin(), cluster.paths.end());
        for (const std::string& path : cluster.paths) {
            if (std::ranges::count(paths, device_of(path), device_of) == 0) paths.push_back(path);
        }
        limitations.insert(limitations.end(), cluster.limitations.begin(), cluster.limitations.end());
        recorder.senses.role_finders.emplace_back(
            [cluster](const Process& process) { return cluster.role_of(process.pid); });
        if (!cluster.postmaster && pid_namespace() != 0)
            recorder.unseen.push_back({BlindKind::pid_namespace, cluster.data_directory});

        if (const auto asked = ask_server(cluster, server, recorder); !asked) {
            limitations.push_back(fmt::format(
                "{}, and files have no table names{}: {}",
                server.settings_known
                    ? "settings are from the server's files, without ALTER ROLE and ALTER DATABASE"
                    : "postgresql.conf was not read, so advice cannot cite the server's settings",
                late_names_ ? " until it answers" : "", asked.error().message));
        } else if (!server.settings_known) {
            limitations.emplace_back(
                "postgresql.conf was not found and the login's own settings hide the server's, so advice "
                "cannot "
                "cite them");
        }
        const SessionChoices choices{!no_statements_, !no_log_waits_, login_settings_};
        if (const auto lacks = sense_sessions(cluster, choices, recorder.senses)) {
            limitations.insert(limitations.end(), lacks->begin(), lacks->end());
        } else {
            limitations.push_back("sessions and statements are unknown: " + lacks.error().message);
        }
        server.counts_log_waits = !no_log_waits_ && recorder.senses.layout.wait != 0;
        // These probes fire at every commit, which is the cost that a recording without call hooks avoids.
        const bool probes_locks = recorder.hook_calls && !no_log_waits_ && !server.counts_log_waits;
        if (auto probes = PostgresProbes::attach(cluster, probes_locks)) {
            probes_ = std::move(*probes);
            recorder.checkpoints_known = true;
            server.counts_log_waits |= probes_->counts_log_waits;
        } else if (auto poller = CheckpointPoller::open(cluster)) {
            poller_ = std::move(*poller);
            recorder.checkpoints_known = true;
            limitations.push_back("why each checkpoint began is unknown (" + probes.error().message +
                                  "); add that later with: wbtrace report TRACE --with SERVER_LOG");
        } else {
            limitations.push_back("checkpoints are not marked (" + probes.error().message +
                                  "); add them later with: wbtrace report TRACE --with SERVER_LOG");
        }
        if (!server.counts_log_waits) {
            limitations.emplace_back(
                "backends that wait for another's log flush are not counted, so the waiting is log flush "
                "time, not commit time");
        }
        return {};
    }

    void start(const EventSink& sink) override {
        if (probes_) probes_->start(sink);
        if (poller_) poller_->start(sink);
        if (late_names_) late_names_->start(sink);
    }

    void stop() override {
        if (late_names_) late_names_->stop();
        if (probes_) probes_->stop();
        if (poller_) poller_->stop();
    }

  private:
    // Fails unless the settings are the running server's.
    Result<void> ask_server(const Cluster& cluster, Server& server, RecorderOptions& recorder) {
        if (no_psql_) return fail("--no-psql was given");
        if (cluster.is_stalled) return fail("the disk did not answer");
        // A stalled server must not hold up the recording of its stall.
        const auto give_up = [deadline = trace_now() + 1500 * millisecond] {
            return trace_now() >= deadline;
        };
        WBT_TRY(psql, Psql::of(cluster));
        Catalog catalog(std::move(psql));
        auto logins = read_running_settings(catalog, server, give_up);
        // Only a missing psql is for good: a stalled server refuses logins too, once its slots are full.
        if (!logins && logins.error().system_errno == ENOENT) return Failure(logins.error());
        if (logins) server.relations = catalog.largest_relations(give_up);
        late_names_ = std::make_shared<LateNames>(std::move(catalog), server);
        recorder.senses.file_watchers.emplace_back(
            [names = late_names_](const std::string& path) { names->note_file(path); });
        WBT_CHECK(logins);
        login_settings_ = std::move(*logins);
        return {};
    }

    std::string data_directory_;
    bool no_psql_ = false, no_log_waits_ = false, no_statements_ = false;
    std::unique_ptr<PostgresProbes> probes_;
    std::unique_ptr<CheckpointPoller> poller_;
    std::shared_ptr<LateNames> late_names_;
    LoginSettings login_settings_;
};

}  // namespace

std::unique_ptr<Discovery> discovery() {
    return std::make_unique<ClusterDiscovery>();
}

}  // namespace wbt::postgres
