#include <fcntl.h>

#include <csignal>

#include "userspace/experiment/runner.h"
#include "userspace/sys/child_process.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"
#include "userspace/sys/signals.h"
#include "userspace/vm/host_tools.h"

namespace wbt::experiment {
namespace {

// Enough for a run to finish a slow fsync and clean up.
constexpr Micros time_to_stop = 30 * second;

class HostRunner : public Runner {
  public:
    HostRunner(const Plan& plan, std::string program, std::optional<User> user)
        : plan_(plan), program_(std::move(program)), user_(std::move(user)) {}

    Result<RunEnd> run(const RunOrder& order) override {
        WBT_TRY(data, vm::ScratchDirectory::create(plan_.path));
        if (user_) std::ignore = lchown(data.path().c_str(), user_->uid, user_->gid);
        WBT_TRY(log, create_output_file(order.results / (order.slot.name() + log_ending)));
        const UniqueFd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));

        const std::string script =
            run_script(plan_, order.slot, order.seed, {program_, data.path(), order.results});
        WBT_TRY(child, ChildProcess::start({.argv = {"/bin/sh", "-c", script},
                                            .stdin_fd = nothing.get(),
                                            .stdout_fd = log.get(),
                                            .stderr_fd = log.get(),
                                            .dies_with_us = true}));
        const Micros start = trace_now();
        while (stop_signal() == 0 && (!plan_.timeout || trace_now() - start < *plan_.timeout)) {
            if (const auto status = child.wait_for(200 * millisecond)) return RunEnd{*status};
            order.on_tick();
        }
        child.stop(SIGTERM, time_to_stop);
        return RunEnd{.trouble = "it took longer than --timeout"};
    }

  private:
    const Plan& plan_;
    std::string program_;
    std::optional<User> user_;  // who runs the commands
};

}  // namespace

Result<std::unique_ptr<Runner>> host_runner(const Plan& plan, const std::string& program) {
    std::optional<User> user = plan.runs_commands() || !plan.setup.empty() ? sudo_caller() : std::nullopt;
    if (!plan.user.empty()) {
        WBT_TRY(named, find_user(plan.user));
        user = named;
    }
    return std::make_unique<HostRunner>(plan, program, user);
}

}  // namespace wbt::experiment
