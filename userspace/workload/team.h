// The processes that do a workload's jobs. Blame names processes, so each has its job's name.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "analysis/import/import.h"
#include "userspace/workload/presets.h"

namespace wbt::workload {

class Team {
  public:
    // Forks, and returns when every job has its files in `directory`. The children die with the calling
    // thread.
    static Result<std::unique_ptr<Team>> prepare(std::vector<Job> jobs, const std::string& directory);

    // Ends the children and removes the cgroups. The files stay.
    ~Team();

    void begin();
    void measure_from(Micros start);
    // Fails once a job has.
    Result<void> check();
    void end();
    // Waits for the operations that were in progress at the end.
    Result<std::vector<JobResult>> results();

    // What the jobs had to do without.
    const std::vector<std::string>& warnings() const { return warnings_; }

  private:
    struct Signals;
    struct Desk;

    explicit Team(std::vector<Job> jobs) : jobs_(std::move(jobs)) {}

    Result<void> start(const std::string& directory);
    std::string cgroup_for(const Job& job);
    Result<void> work(std::size_t index, const std::string& path, const std::string& cgroup);

    std::vector<Job> jobs_;
    Signals* signals_ = nullptr;  // these two are shared with the children
    Desk* desks_ = nullptr;
    std::vector<pid_t> children_;                 // 0 once it has ended
    std::map<std::string, std::string> cgroups_;  // by job
    std::vector<std::string> warnings_;
};

}  // namespace wbt::workload
