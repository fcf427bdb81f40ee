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
#include "userspace/sys/newcomers.h"
#include "userspace/sys/pid_namespace.h"

namespace wbt::postgres {
namespace {

std::filesystem::file_time_type tablespaces_changed_at(const std::string& data_directory) {
    std::error_code ignored;
    return std::filesystem::last_write_time(data_directory + "/pg_tblspc", ignored);
}

class ClusterDiscovery : public Discovery {
  public:
    std::vector<Option> options() override {
        return {
            {"--postgres", "DATADIR", "Trace this PostgreSQL cluster (default: the one that runs on --path)",
             &options_.data_directory},
            {"--no-psql", "", "Do not connect to PostgreSQL to learn table names and settings",
             &options_.no_psql},
            {"--no-log-waits", "", "Do not count PostgreSQL's waits for another's log flush",
             &options_.no_log_waits},
            {"--no-statements", "", "Keep SQL statements out of the trace", &options_.no_statements}};
    }

    Result<void> prepare(RecorderOptions& recorder) override {
        std::vector<std::string>& limitations = recorder.limitations;
        std::vector<std::string>& paths = recorder.paths;
        const bool is_named = !options_.data_directory.empty();
        if (!is_named && paths.empty()) paths = {"."};
        given_paths_ = paths;
        // Without hooks on calls, the recording is one to leave on.
        is_thrifty_ = !recorder.hook_calls;
        if (is_thrifty_) newcomers_.emplace();
        const std::vector<std::string> found = candidates();
        if (found.size() > 1) {
            limitations.push_back(
                fmt::format("{} PostgreSQL clusters run here, so none has roles, sessions or settings; "
                            "choose one with --postgres DATADIR",
                            found.size()));
        }
        if (found.size() != 1) return {};
        auto described = describe_cluster(found[0]);
        if (!described) return is_named ? Failure(described.error()) : Result<void>();
        Cluster& cluster = *described;
        if (cluster.is_stalled && has_predecessor_)
            return fail(cluster.data_directory + " could not be read in time");
        followed_ = cluster.data_directory;
        if (cluster.postmaster) postmaster_ = handle_of(*cluster.postmaster);
        was_unready_ = is_thrifty_ && (cluster.is_stalled || is_starting(followed_));
        if (is_thrifty_ && !was_unready_) tablespaces_ = tablespaces_changed_at(followed_);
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
        const SessionChoices choices{!options_.no_statements, !options_.no_log_waits, login_settings_};
        if (const auto lacks = sense_sessions(cluster, choices, recorder.senses)) {
            limitations.insert(limitations.end(), lacks->begin(), lacks->end());
        } else {
            limitations.push_back("sessions and statements are unknown: " + lacks.error().message);
        }
        server.counts_log_waits = !options_.no_log_waits && recorder.senses.layout.wait != 0;
        // These probes fire at every commit.
        const bool probes_locks = !is_thrifty_ && !options_.no_log_waits && !server.counts_log_waits;
        auto probes = PostgresProbes::attach(cluster, probes_locks);
        const int code = probes ? 0 : probes.error().system_errno;
        if (code != 0 && code != EPERM && code != EACCES)
            recorder.lacks.push_back({"uprobes cannot be used: why each checkpoint began is unknown"});
        if (probes) {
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
        if (probes_) probes_->start(sink, is_thrifty_);
        if (poller_) poller_->start(sink, is_thrifty_);
        if (late_names_) late_names_->start(sink, is_thrifty_);
    }

    void stop() override {
        if (late_names_) late_names_->stop();
        if (probes_) probes_->stop();
        if (poller_) poller_->stop();
    }

    std::string news() override {
        if (!has_ended(postmaster_)) {
            if (was_unready_) return is_starting(followed_) ? "" : "PostgreSQL is ready in " + followed_;
            if (tablespaces_changed_at(followed_) != tablespaces_)
                return "the tablespaces have changed in " + followed_;
        }
        if (started_.empty() && newcomers_ && newcomers_->any(is_checkpointer)) started_ = unfollowed();
        return started_.empty() ? "" : "PostgreSQL has started in " + started_;
    }

    std::unique_ptr<Discovery> again() const override {
        auto next = std::make_unique<ClusterDiscovery>();
        next->options_ = options_;
        next->followed_ = followed_;
        next->has_predecessor_ = true;
        return next;
    }

  private:
    // Among several it stays with the one that it has followed.
    std::vector<std::string> candidates() const {
        if (!options_.data_directory.empty()) return {options_.data_directory};
        std::vector<std::string> found = clusters_on(given_paths_);
        if (std::ranges::count(found, followed_) > 0) return {followed_};
        return found;
    }

    // The running cluster that a new recording would take, unless this one has it.
    std::string unfollowed() const {
        const std::vector<std::string> found = candidates();
        if (found.size() != 1) return {};
        const auto is_found = [&](const std::string& data) { return is_same_file(data, found[0]); };
        if (is_found(followed_) && !has_ended(postmaster_)) return {};
        return std::ranges::any_of(clusters_on(found), is_found) ? found[0] : "";
    }

    // Fails unless the settings are the running server's.
    Result<void> ask_server(const Cluster& cluster, Server& server, RecorderOptions& recorder) {
        if (options_.no_psql) return fail("--no-psql was given");
        if (cluster.is_stalled) return fail("the disk did not answer");
        // A stalled server must not hold up the recording of its stall.
        const auto give_up = [deadline = trace_now() + 1500 * millisecond] {
            return trace_now() >= deadline;
        };
        WBT_TRY(psql, Psql::of(cluster));
        Catalog catalog(std::move(psql));
        auto logins = read_running_settings(catalog, server, give_up);
        // Only a psql that cannot be run is for good: a stalled server refuses logins too, once its slots are
        // full.
        const int code = logins ? 0 : logins.error().system_errno;
        if (code == ENOENT || code == EPERM) return Failure(logins.error());
        if (logins) server.relations = catalog.largest_relations(give_up);
        late_names_ = std::make_shared<LateNames>(std::move(catalog), server);
        recorder.senses.file_watchers.emplace_back(
            [names = late_names_](const std::string& path) { names->note_file(path); });
        WBT_CHECK(logins);
        login_settings_ = std::move(*logins);
        return {};
    }

    struct {
        std::string data_directory;
        bool no_psql = false, no_log_waits = false, no_statements = false;
    } options_;
    std::vector<std::string> given_paths_;
    bool is_thrifty_ = false, has_predecessor_ = false;

    std::string followed_, started_;  // data directories
    UniqueFd postmaster_;
    bool was_unready_ = false;  // so that its settings and tables could not be asked for
    std::filesystem::file_time_type tablespaces_;
    std::optional<Newcomers> newcomers_;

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
