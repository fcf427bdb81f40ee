#include "userspace/probe/hooks.h"

namespace wbt {

const std::vector<OptionalHook>& optional_hooks() {
    constexpr std::string_view no_flusher = "the flusher's writes are unexplained";
    constexpr std::string_view no_paths = "stalls in rename, unlink, open and page faults can be missed";
    constexpr std::string_view no_msync = "stalls in msync can be missed";
    constexpr std::string_view no_workers = "compressed writes are unexplained";
    // clang-format off
    static const std::vector<OptionalHook> hooks{
        {"on_dirty", {"writeback_dirty_folio", "writeback_dirty_page"}, "", "who dirtied a file is unknown"},
        {"on_writeback_queued", {"writeback_queue"}, "", "syncfs and sync are taken for kernel writeback"},
        {"on_writeback_start", {"writeback_start"}, "", no_flusher},
        {"on_writeback_inode", {"writeback_single_inode_start"}, "", "writeback through a worker is unexplained"},
        {"on_writeback_end", {"writeback_written"}, "", "the flusher's rounds are not recorded"},
        {"on_dirty_throttle", {"balance_dirty_pages"}, "", "dirty throttling in page faults is missed", Stake::waits},
        {"on_wait_for_writeback", {"folio_wait_writeback", "wait_on_page_writeback"}, "", no_paths, Stake::waits},
        {"on_contention", {"contention_begin"}, "",
         "a call by path that waits for a directory's lock or a frozen file system is missed", Stake::long_sleeps},
        {"on_work_queued", {"workqueue_queue_work"}, "", "stalls in libaio's fsync are missed", Stake::async_io},
        {"on_work_start", {"workqueue_execute_start"}, "", "stalls in libaio's fsync, and in asynchronous O_DSYNC writes, are missed", Stake::async_io},
        {"on_timer", {"hrtimer_expire_entry"}, "",
         "a busy process's log is counted late, and watch misses an unlink that never sleeps"},

        {"on_commit_start", {"jbd2_start_commit"}, "ext4", "waits for the journal are not followed to their cause"},
        {"on_commit_done", {"jbd2_run_stats"}, "ext4", "journal commits are not counted"},
        {"on_superblock_work", {"ext4_journal_start_sb", "ext4_journal_start"}, "ext4", no_paths, Stake::waits},
        {"on_inode_work", {"ext4_journal_start_inode"}, "ext4", ""},
        {"on_eviction", {"ext4_evict_inode"}, "ext4", ""},
        {"on_file_system_sync", {"ext4_sync_fs"}, "ext4", ""},
        {"on_file_work", {"ext4_sync_file_enter"}, "ext4", no_msync, Stake::waits},

        {"on_xfs_work", {"xfs_ilock"}, "xfs", no_paths, Stake::waits},
        {"on_xfs_work", {"xfs_log_reserve"}, "xfs", no_paths, Stake::waits},
        {"on_xfs_work", {"xfs_file_fsync"}, "xfs", no_msync, Stake::waits},
        {"on_file_system_sync", {"xfs_fs_sync_fs"}, "xfs", ""},

        {"on_mount_work", {"btrfs_space_reservation"}, "btrfs", no_paths, Stake::waits},
        {"on_eviction", {"btrfs_inode_evict"}, "btrfs", ""},
        {"on_file_system_sync", {"btrfs_sync_fs"}, "btrfs", ""},
        {"on_file_work", {"btrfs_sync_file", "btrfs_sync_file_enter"}, "btrfs", no_msync, Stake::waits},
        {"on_mapping", {"iomap_iter"}, "btrfs", "asynchronous direct I/O is not timed", Stake::async_io},
        {"on_btrfs_work_queued", {"btrfs_work_queued"}, "btrfs", no_workers},
        {"on_btrfs_work_start", {"btrfs_work_sched"}, "btrfs", no_workers},
        {"on_btrfs_work_start", {"btrfs_ordered_sched"}, "btrfs", no_workers},
    };
    // clang-format on
    return hooks;
}

const std::vector<Query>& queries() {
    constexpr bool serves_rest = true;
    static const std::vector<Query> all{
        {"sweep_tasks", "waits that began before the trace are missed", Stake::waits, serves_rest},
        {"sweep_requests", "requests that began before the trace are missed", Stake::waits, serves_rest},
        {"unwind_sleepers", "a wait has no stack until it ends"},
        {"list_awaited", "asynchronous I/O is not seen until it completes", Stake::waits},
        {"is_never_called", "a tracepoint that the kernel calls nowhere is taken to work"},
    };
    return all;
}

}  // namespace wbt
