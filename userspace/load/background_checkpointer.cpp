#include "userspace/load/background_checkpointer.h"

#include <algorithm>

#include "userspace/load/processes.h"
#include "userspace/sys/clock.h"

namespace wbt {

using namespace load;

Result<std::unique_ptr<BackgroundCheckpointer>> BackgroundCheckpointer::start(const std::string& path,
                                                                              std::uint64_t bytes) {
    const LoadOptions options{
        .clients = {.count = 0},
        .data = {.size = std::max<std::uint64_t>(bytes / data_page_size, 1) * data_page_size},
        .checkpoint = {.interval = 10 * millisecond,
                       .completion_target = 0,
                       .pacing = Pacing::none,
                       .least_dirty_share = 1,
                       .first_after = 0}};
    WBT_CHECK(validate(options));
    WBT_TRY(workspace, Workspace::create(path, options.disk_bytes()));
    WBT_CHECK(workspace->fill(options));
    WBT_TRY(processes, Processes::prepare(options, *workspace));
    processes->begin(trace_now());
    std::unique_ptr<BackgroundCheckpointer> checkpointer(new BackgroundCheckpointer);
    checkpointer->workspace_ = std::move(workspace);
    checkpointer->processes_ = std::move(processes);
    return checkpointer;
}

BackgroundCheckpointer::~BackgroundCheckpointer() = default;

std::uint64_t BackgroundCheckpointer::checkpoints_completed() const {
    return processes_->shared().checkpoints_completed;
}

Result<void> BackgroundCheckpointer::stop() {
    return processes_->stop();
}

}  // namespace wbt
