// All that `--postgres DATADIR` adds to a recording.
#include "userspace/servers/discovery.h"

#include "userspace/servers/postgres/probes.h"
#include "userspace/servers/postgres/sessions.h"
#include "userspace/sys/pid_namespace.h"

namespace wbt::postgres {
namespace {

class ClusterDiscovery : public Discovery {
  public:
    std::vector<Option> options() override {
        return {
            {"--postgres", "DATADIR",
             "Trace this cluster's disks, and name its processes, files and checkpoints", &data_directory_},
            {"--no-psql", "", "With --postgres: do not connect to learn table names", &no_psql_},
            {"--no-log-waits", "", "With --postgres: do not count waits for another's log flush",
             &no_log_waits_},
            {"--no-statements", "", "With --postgres: keep SQL statements out of the trace",
             &no_statements_}};
    }

    Result<void> prepare(RecorderOptions& recorder) override {
        if (data_directory_.empty()) {
            if (no_psql_ || no_log_waits_ || no_statements_)
                return fail_usage("--no-psql, --no-log-waits and --no-statements need --postgres DATADIR");
            return {};
        }
        WBT_TRY(cluster, describe_cluster(data_directory_));
        std::vector<std::string>& limitations = recorder.limitations;
        Server& server = recorder.servers["postgres"] = std::exchange(cluster.server, {});
        recorder.paths.insert(recorder.paths.begin(), cluster.paths.begin(), cluster.paths.end());
        limitations.insert(limitations.end(), cluster.limitations.begin(), cluster.limitations.end());
        recorder.senses.role_finders.emplace_back(
            [cluster](const Process& process) { return cluster.role_of(process.pid); });
        if (!cluster.postmaster && pid_namespace() != 0)
            recorder.unseen.push_back({BlindKind::pid_namespace, cluster.data_directory});

        if (const auto named = no_psql_ ? Result<void>() : read_relation_names(cluster, server); !named)
            limitations.push_back("files have no table names: " + named.error().message);
        if (const auto lacks = sense_sessions(cluster, {!no_statements_, !no_log_waits_}, recorder.senses)) {
            limitations.insert(limitations.end(), lacks->begin(), lacks->end());
        } else {
            limitations.push_back("sessions and statements are unknown: " + lacks.error().message);
        }
        server.counts_log_waits = !no_log_waits_ && recorder.senses.layout.wait != 0;
        if (auto probes = PostgresProbes::attach(cluster, !no_log_waits_ && !server.counts_log_waits)) {
            probes_ = std::move(*probes);
            recorder.checkpoints_known = true;
            server.counts_log_waits |= probes_->counts_log_waits;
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
    }

    void stop() override {
        if (probes_) probes_->stop();
    }

  private:
    std::string data_directory_;
    bool no_psql_ = false, no_log_waits_ = false, no_statements_ = false;
    std::unique_ptr<PostgresProbes> probes_;
};

}  // namespace

std::unique_ptr<Discovery> discovery() {
    return std::make_unique<ClusterDiscovery>();
}

}  // namespace wbt::postgres
