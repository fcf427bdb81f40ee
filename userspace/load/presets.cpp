#include "userspace/load/options.h"

namespace wbt::load {
namespace {

// PostgreSQL's defaults under a load like pgbench's, with the sizes and the interval scaled down.
LoadOptions postgres() {
    return {.clients = {.rate = 500, .pages = 2},
            .data = {.size = 256 * mib, .shared_buffers = 128 * mib},
            .wal = {.record_size = 512, .max_size = 256 * mib, .full_page_writes = true},
            .checkpoint = {.interval = 10 * second, .completion_target = 0.9, .head_start = second / 2}};
}

// Synced writes to a growing log, and memtables flushed flat out into new table files.
LoadOptions rocksdb() {
    return {.clients = {.rate = 500, .pages = 4},
            .data = {.size = 256 * mib, .file_size = 64 * mib, .layout = DataLayout::new_files},
            .wal = {.record_size = 4 * kib,
                    .buffers = mib,
                    .block_size = 1,
                    .segment_size = 64 * mib,
                    .max_size = 128 * mib,
                    .supply = SegmentSupply::appended},
            .checkpoint = {.completion_target = 0, .pacing = Pacing::rocksdb}};
}

// Small records in preallocated segments, and a B-tree that commits every 100 ms.
LoadOptions etcd() {
    return {.clients = {.rate = 500, .pages = 1, .skew = 0.9},
            .data = {.size = 64 * mib},
            .wal = {.record_size = 2300,
                    .buffers = 128 * kib,
                    .block_size = 1,
                    .segment_size = 64 * mib,
                    .max_size = 128 * mib,
                    .supply = SegmentSupply::fallocated},
            .checkpoint = {.interval = 100 * millisecond,
                           .completion_target = 0,
                           .pacing = Pacing::none,
                           .data_sync = DataSync::fdatasync}};
}

// One client whose transactions are far larger than small log buffers.
LoadOptions bulk_load() {
    return {.clients = {.count = 1, .rate = 0, .pages = 128, .access = Access::sequential},
            .data = {.size = 64 * mib},
            .wal = {.record_size = mib, .max_size = 256 * mib},
            .checkpoint = {.interval = 30 * second, .completion_target = 0.9}};
}

// The client's sync_file_range keeps meeting pages that are still under writeback, and nothing else
// in a transaction waits for the disk. Adjacent pages keep the block layer's queue from filling.
LoadOptions rewrite() {
    return {.clients = {.count = 1,
                        .rate = 0,
                        .pages = 32,
                        .access = Access::sequential,
                        .backend_flush_after = 256 * kib},
            .data = {.size = mib, .shared_buffers = 256 * kib},
            .wal = {.record_size = 128,
                    .sync_method = WalSyncMethod::none,
                    .segment_size = mib,
                    .max_size = 2 * mib},
            .checkpoint = {.interval = 0}};
}

}  // namespace

std::vector<Preset> load_presets() {
    return {{"default", {}},  {"postgres", postgres()},   {"rocksdb", rocksdb()},
            {"etcd", etcd()}, {"bulk-load", bulk_load()}, {"rewrite", rewrite()}};
}

}  // namespace wbt::load
