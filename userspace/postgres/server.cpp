#include "userspace/postgres/server.h"

#include "userspace/postgres/relations.h"

namespace wbt {

Result<std::unique_ptr<PostgresProbes>> prepare_for_postgres(const PostgresOptions& options,
                                                             RecorderOptions& recorder) {
    WBT_TRY(cluster, describe_cluster(options.data_directory));
    std::vector<std::string>& limitations = recorder.limitations;
    recorder.paths.insert(recorder.paths.begin(), cluster.paths.begin(), cluster.paths.end());
    recorder.settings.merge(std::exchange(cluster.settings, {}));
    limitations.insert(limitations.end(), cluster.limitations.begin(), cluster.limitations.end());
    recorder.role_of = [cluster](const Process& process) { return cluster.role_of(process.pid); };

    if (auto names = options.no_psql ? Settings{} : read_relation_names(cluster)) {
        recorder.settings.merge(*names);
    } else {
        limitations.push_back("files have no table names: " + names.error().message);
    }

    auto probes = PostgresProbes::attach(cluster, !options.no_log_waits);
    if (probes) {
        recorder.settings["logs.checkpoints"] = "known";
    } else {
        limitations.push_back("checkpoints are not marked (" + probes.error().message +
                              "); add them later with: wbtrace report TRACE --with SERVER_LOG");
    }
    if (probes && (*probes)->counts_log_waits()) {
        recorder.settings["postgres.log_waits"] = "counted";
    } else {
        limitations.emplace_back(
            "backends that wait for another's log flush are not counted, so the waiting is log flush time, "
            "not commit time");
    }
    return probes ? std::move(*probes) : nullptr;
}

}  // namespace wbt
