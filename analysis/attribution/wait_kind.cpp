#include "analysis/attribution/wait_kind.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "analysis/base/text.h"

namespace wbt {
namespace {

struct Entry {
    WaitTraits traits;
    // The innermost frame that appears in any of these lists decides. Inlining differs between
    // compilers and kernels, so callers are listed too.
    std::string_view functions;
    // The stack leaves out the scheduler's own functions, the lock slow paths among them. These
    // count only as the innermost frame of a wait that is not for I/O.
    std::string_view lock_takers;
};

using enum WaitOn;

// clang-format off
constexpr std::array entries{
    Entry{{WaitKind::other, "something else"}},
    Entry{{WaitKind::running, "running on a CPU", fixed, Cause::cpu, Detail::running}},
    Entry{{WaitKind::run_queue, "a free CPU", fixed, Cause::cpu, Detail::run_queue}},
    Entry{{WaitKind::io, "I/O", own_io}},
    Entry{{WaitKind::short_, "short sleeps", journal, Cause::journal, Detail::commit}},
    Entry{{WaitKind::log_lock, "another backend's log flush", lock, Cause::lock, Detail::wal_write}},

    Entry{{WaitKind::dirty_throttle, "dirty page throttling", dirty_pages},
          "balance_dirty_pages balance_dirty_pages_ratelimited balance_dirty_pages_ratelimited_flags"},
    Entry{{WaitKind::page_writeback, "pages being written", own_io},
          "__filemap_fdatawait_range filemap_fdatawait_range filemap_fdatawait_keep_errors "
          "filemap_fdatawait_range_keep_errors file_fdatawait_range"},
    Entry{{WaitKind::page_under_writeback, "an earlier write of the same pages", disk},
          "do_writepages mpage_prepare_extent_to_map write_cache_pages writeback_iter extent_write_cache_pages "
          "truncate_inode_pages_range truncate_inode_partial_folio invalidate_inode_pages2_range "
          "inode_wait_for_writeback __inode_wait_for_writeback"},
    Entry{{WaitKind::stable_page, "a page that must not change while it is written", disk},
          "folio_wait_stable wait_for_stable_page btrfs_page_mkwrite ext4_page_mkwrite iomap_page_mkwrite "
          "prepare_one_folio prepare_pages pagecache_get_page __filemap_get_folio __filemap_get_folio_mpol"},
    Entry{{WaitKind::page_lock, "a locked page", task_or_disk}},
    Entry{{WaitKind::request_slot, "a free slot in the disk's queue", disk}, "blk_mq_get_tag __bio_queue_enter blk_queue_enter"},
    Entry{{WaitKind::writeback_throttling, "writeback throttling", disk}, "wbt_wait __wbt_wait rq_qos_wait",
          "ext4_do_writepages"},  // it waits there for its earlier writes to complete
    Entry{{WaitKind::cache_flush, "a device cache flush", disk},
          "blkdev_issue_flush write_all_supers barrier_all_devices wait_dev_flush md_flush_request"},
    Entry{{WaitKind::raid, "the RAID layer", disk}, "md_write_start wait_barrier raid5_get_active_stripe md_super_wait"},
    Entry{{WaitKind::direct_io, "direct I/O", own_io},
          "__iomap_dio_rw iomap_dio_rw blkdev_direct_IO __blkdev_direct_IO dio_await_one"},
    Entry{{WaitKind::direct_io_drain, "others' direct I/O to end", disk}, "inode_dio_wait"},
    Entry{{WaitKind::read, "a read", own_io},
          "filemap_read filemap_get_pages filemap_update_page filemap_read_folio filemap_fault ext4_read_bh "
          "ext4_bread ext4_wait_block_bitmap ext4_read_block_bitmap_nowait ext4_block_write_begin "
          "__block_write_begin_int __ext4_get_inode_loc iomap_read_folio_sync iomap_read_page_sync "
          "iomap_bio_read_folio_range_sync read_extent_buffer_pages prepare_uptodate_folio prepare_uptodate_page"},
    Entry{{WaitKind::discard, "a discard", disk},
          "blkdev_issue_discard ext4_trim_fs ext4_issue_discard xfs_discard_extents btrfs_issue_discard"},
    Entry{{WaitKind::sync_work, "the flusher, on its behalf", disk}, "wb_wait_for_completion sync_inodes_sb wait_sb_inodes"},
    Entry{{WaitKind::ordered_extent, "data being written (btrfs)", disk},
          "btrfs_wait_ordered_range btrfs_wait_ordered_extents btrfs_start_ordered_extent "
          "btrfs_start_ordered_extent_nowriteback btrfs_start_delalloc_roots"},
    Entry{{WaitKind::free_space, "free space to be made", disk},
          "reserve_bytes __reserve_bytes wait_reserve_ticket handle_reserve_ticket xfs_extent_busy_flush "
          "xfs_flush_inodes xfs_inodegc_flush xfs_inodegc_queue"},

    Entry{{WaitKind::journal_commit, "a journal commit", journal, Cause::journal, Detail::commit},
          "jbd2_log_wait_commit jbd2_complete_transaction ext4_force_commit ext4_fc_commit jbd2_fc_begin_commit "
          "btrfs_commit_transaction wait_for_commit btrfs_sync_log wait_log_commit wait_for_writer"},
    Entry{{WaitKind::journal_batching, "others to join its commit", fixed, Cause::journal, Detail::commit}, "jbd2_journal_stop"},
    Entry{{WaitKind::journal_locked, "a locked journal transaction", journal, Cause::journal, Detail::commit},
          "wait_transaction_locked wait_transaction_switching add_transaction_credits start_this_handle "
          "wait_current_trans jbd2_journal_wait_updates jbd2_journal_lock_updates"},
    Entry{{WaitKind::journal_write, "the journal's writes", own_io},
          "jbd2_journal_commit_transaction jbd2_fc_wait_bufs jbd2_write_superblock btrfs_wait_tree_log_extents"},
    Entry{{WaitKind::log_force, "the log to be written (XFS)", log, Cause::journal, Detail::commit},
          "xfs_log_force xfs_log_force_seq xlog_force_lsn xlog_wait_on_iclog xlog_cil_force_seq xlog_cil_push_now "
          "xfs_iunpin_wait xfs_buf_wait_unpin xlog_state_get_iclog_space"},
    Entry{{WaitKind::log_space, "space in the journal", log, Cause::journal, Detail::log_space},
          "__jbd2_log_wait_for_space jbd2_log_do_checkpoint xlog_grant_head_wait xlog_grant_head_check "
          "xlog_cil_commit xlog_cil_push_background"},
    Entry{{WaitKind::metadata_buffer, "a metadata buffer", task_or_disk},
          "do_get_write_access jbd2_journal_get_write_access xfs_buf_lock xfs_buf_iowait __sync_dirty_buffer "
          "__lock_buffer"},

    Entry{{WaitKind::inode_lock, "a file's lock", lock, Cause::lock, Detail::inode}, "xfs_ilock btrfs_inode_lock",
          "ext4_buffered_write_iter ext4_file_write_iter ext4_dio_write_iter ext4_file_read_iter ext4_fallocate "
          "ext4_llseek ext4_setattr ext4_map_blocks ext4_da_get_block_prep ext4_da_map_blocks do_truncate "
          "ovl_write_iter path_openat open_last_lookups lookup_slow walk_component do_unlinkat filename_unlinkat "
          "filename_create vfs_unlink vfs_rename lock_rename iterate_dir chmod_common start_dirop __start_dirop"},
    Entry{{WaitKind::metadata_lock, "a lock on the file system's metadata", lock, Cause::lock, Detail::metadata},
          "btrfs_tree_lock btrfs_tree_lock_nested __btrfs_tree_lock btrfs_tree_read_lock "
          "btrfs_tree_read_lock_nested __btrfs_tree_read_lock lock_extent btrfs_lock_extent_bits wait_extent_bit",
          "super_lock iterate_supers __iterate_supers __x64_sys_syncfs"},
    Entry{{WaitKind::position_lock, "a shared file position", lock, Cause::lock, Detail::file_position}, "", "fdget_pos __fdget_pos"},
    Entry{{WaitKind::frozen, "a frozen file system", freeze, Cause::lock, Detail::freeze}, "percpu_rwsem_wait __percpu_down_read",
          "vfs_write mnt_want_write mnt_want_write_file vfs_writev vfs_fallocate do_ftruncate"},

    Entry{{WaitKind::io_cost, "its cgroup's I/O budget", fixed, Cause::io_limit, Detail::io_dot_cost},
          "ioc_rqos_throttle blkcg_maybe_throttle_current"},
    Entry{{WaitKind::io_latency, "another cgroup's latency target", fixed, Cause::io_limit, Detail::io_dot_latency},
          "blkcg_iolatency_throttle"},
    Entry{{WaitKind::memory_high, "its cgroup's memory limit", fixed, Cause::io_limit, Detail::memory_dot_high},
          "mem_cgroup_handle_over_high __mem_cgroup_handle_over_high"},
    Entry{{WaitKind::reclaim, "memory to be reclaimed", fixed, Cause::kernel_writeback, Detail::vmscan},
          "reclaim_throttle throttle_direct_reclaim congestion_wait shrink_folio_list shrink_page_list"},
    Entry{{WaitKind::swap, "a page to come back from swap", fixed, Cause::other_io, Detail::swap}, "do_swap_page"},
};
// clang-format on
static_assert(std::ranges::is_sorted(entries, {}, [](const Entry& entry) { return entry.traits.kind; }) &&
                  entries.back().traits.kind == static_cast<WaitKind>(entries.size() - 1),
              "the entries follow WaitKind");

using FunctionTable = std::unordered_map<std::string_view, WaitKind>;

FunctionTable table_of(std::string_view Entry::*list) {
    FunctionTable table;
    for (const Entry& entry : entries) {
        for (const std::string_view function : split(entry.*list, ' ')) table[function] = entry.traits.kind;
    }
    return table;
}

bool is_any_of(std::string_view frame, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return frame.starts_with(prefix); });
}

std::optional<WaitKind> kind_of_stack(const std::vector<PublicText>& frames, bool io_wait) {
    static const FunctionTable by_function = table_of(&Entry::functions);
    static const FunctionTable by_lock_taker = table_of(&Entry::lock_takers);
    const auto innermost = std::ranges::find_if_not(frames, [](const std::string& frame) {
        return is_any_of(frame,
                         {"__switch_to", "schedule", "__schedule", "rwsem_", "down_read", "down_write"});
    });
    if (innermost == frames.end()) return std::nullopt;
    if (!io_wait && by_lock_taker.contains(*innermost)) return by_lock_taker.at(*innermost);

    const auto known =
        std::ranges::find_if(frames, [](const std::string& frame) { return by_function.contains(frame); });
    const auto has = [&](std::initializer_list<std::string_view> prefixes) {
        return std::ranges::any_of(frames,
                                   [&](const std::string& frame) { return is_any_of(frame, prefixes); });
    };
    const bool on_writeback = has({"folio_wait_writeback", "wait_on_page_writeback", "folio_wait_stable"});
    if (known == frames.end())
        return on_writeback ? std::optional(WaitKind::page_under_writeback) : std::nullopt;
    const WaitKind kind = by_function.at(*known);
    if (kind == WaitKind::writeback_throttling && has({"blkcg_iolatency_throttle"}))
        return WaitKind::io_latency;
    // These callers wait for writeback, and for page locks and much else too.
    if ((kind == WaitKind::stable_page || kind == WaitKind::page_under_writeback) && !on_writeback &&
        known != innermost) {
        return io_wait ? std::optional(WaitKind::page_lock) : std::nullopt;
    }
    // jbd2's wait for open handles is inlined on some kernels, and is its only wait that is not for I/O.
    if (kind == WaitKind::journal_write && !io_wait) return WaitKind::journal_locked;
    return kind;
}

}  // namespace

const WaitTraits& traits_of(WaitKind kind) {
    return entries.at(static_cast<std::size_t>(kind)).traits;
}

WaitKind classify(const Sleep& sleep) {
    if (const auto kind = sleep.stack ? kind_of_stack(sleep.stack->frames, sleep.io_wait) : std::nullopt)
        return *kind;
    if (sleep.io_wait) return WaitKind::io;
    return !sleep.stack && sleep.duration - sleep.run_queue < millisecond ? WaitKind::short_
                                                                          : WaitKind::other;
}

}  // namespace wbt
