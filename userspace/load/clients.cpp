#include "userspace/load/processes.h"

#include <thread>
#include <vector>

#include "userspace/load/buffer_pool.h"
#include "userspace/load/pacer.h"
#include "userspace/load/wal.h"
#include "userspace/load/workload.h"
#include "userspace/load/writers.h"
#include "userspace/sys/clock.h"

namespace wbt::load {
namespace {

// What all clients work on.
struct Database {
    Database(const LoadOptions& load, const Workspace& workspace, const SharedMemory& memory)
        : options(load),
          shared(memory.state()),
          arrivals(load.clients.rate, load.seed),
          chooser(load),
          dirty_pages(memory.pages()),
          pool(load.data.evicts() ? load.data.pages() : 0, load.data.shared_buffers / data_page_size),
          segments(load, workspace),
          wal(segments, load.wal.buffers) {}

    const LoadOptions& options;
    SharedState& shared;
    Arrivals arrivals;
    PageChooser chooser;
    DirtyPages dirty_pages;
    ClockSweep pool;
    WalSegments segments;
    Wal wal;
    std::vector<LoadFile> data_files;  // open only if clients evict
    Payload payload{mib};
    std::mutex turnstile;  // held by a writer that blocks the clients
};

class Client {
  public:
    Client(Database& database, int index)
        : database_(database), options_(database.options), shared_(database.shared), index_(index) {
        // A backend paces its own writes exactly as the checkpointer does.
        const CheckpointOptions pacing{.pacing = Pacing::postgres,
                                       .flush_after = options_.clients.backend_flush_after,
                                       .forced_flags = options_.checkpoint.forced_flags};
        pacer_ = make_pacer(pacing, [&database](const FileRange& range, unsigned flags) {
            return database.data_files[range.file].sync_range(range.offset, range.length, flags);
        });
    }

    Result<void> run() {
        for (;;) {
            const Arrival arrival = database_.arrivals.next();
            const bool scheduled = options_.clients.rate > 0;
            const std::int64_t due = scheduled ? shared_.start_ns + arrival.offset_ns
                                               : read_clock_ns() + to_ns(options_.clients.think_time);
            shared_.meter.expect(index_, due);
            if (due >= shared_.end_ns) return {};
            // The end may have moved during the sleep.
            if (shared_.stopped.wait_until(due) || due >= shared_.end_ns) return {};
            WBT_CHECK(serve(arrival.number, due, scheduled ? read_clock_ns() - due : 0));
        }
    }

  private:
    // As in pgbench, a transaction that is over the limit before it begins is skipped.
    Result<void> serve(std::uint64_t number, std::int64_t due_ns, std::int64_t lag_ns) {
        const Micros limit = options_.clients.latency_limit;
        const std::int64_t limit_ns = limit > 0 ? to_ns(limit) : never_ns;
        if (lag_ns > limit_ns) {
            shared_.meter.skipped();
            return {};
        }
        WBT_CHECK(transact(number));
        const std::int64_t latency_ns = read_clock_ns() - due_ns;
        shared_.meter.completed(latency_ns, lag_ns, latency_ns > limit_ns);
        return {};
    }

    Result<void> transact(std::uint64_t number) {
        std::uint64_t log_bytes = options_.wal.record_size;
        if (!options_.writers.empty()) const std::scoped_lock passed(database_.turnstile);
        if (options_.data.pages() > 0) database_.chooser.choose(number, pages_);
        for (const std::uint64_t page : pages_) {
            if (options_.data.evicts()) WBT_CHECK(make_room_for(page));
            const bool first_change = database_.dirty_pages.change(page);
            if (first_change && options_.wal.full_page_writes) log_bytes += data_page_size;
        }
        WBT_TRY(position, database_.wal.insert(log_bytes));
        shared_.log_bytes += log_bytes;
        if (!options_.wal.synchronous_commit) return {};
        ++shared_.commits_begun;
        Result<void> flushed = database_.wal.flush(position);
        ++shared_.commits_ended;
        return flushed;
    }

    Result<void> make_room_for(std::uint64_t page) {
        const auto victim = database_.pool.touch(page);
        if (!victim || !database_.dirty_pages.evict(*victim)) return {};
        const FileRange range = range_of_page(options_.data, *victim);
        WBT_CHECK(database_.data_files[range.file].write(database_.payload, range.offset, range.length));
        shared_.evicted_bytes += range.length;
        return pacer_->after_write(range);
    }

    Database& database_;
    const LoadOptions& options_;
    SharedState& shared_;
    int index_;
    std::unique_ptr<Pacer> pacer_;
    std::vector<std::uint64_t> pages_;
};

void run_client(Database& database, int index) {
    database.shared.started.wait_until(never_ns);
    database.shared.stop_on(Client(database, index).run());
    database.shared.meter.expect(index, 0);
}

// Under asynchronous commit the log is flushed every wal_writer_delay.
Result<void> run_wal_writer(Database& database) {
    constexpr Micros delay = 200 * millisecond;
    SharedState& shared = database.shared;
    while (
        !shared.stopped.wait_until(std::min<std::int64_t>(read_clock_ns() + to_ns(delay), shared.end_ns)) &&
        read_clock_ns() < shared.end_ns) {
        WBT_CHECK(database.wal.flush_all());
    }
    return {};
}

Result<void> start_clients(Database& database, std::vector<std::jthread>& threads) {
    try {
        for (int index = 0; index < database.options.clients.count; ++index) {
            threads.emplace_back(run_client, std::ref(database), index);
        }
    } catch (const std::system_error& error) {
        return fail_errno(error.code().value(), "cannot start a client", "fewer --clients");
    }
    return {};
}

}  // namespace

Result<void> run_clients(const LoadOptions& options, const Workspace& workspace, const SharedMemory& memory) {
    Database database(options, workspace, memory);
    WBT_CHECK(database.segments.open_first());
    if (options.data.evicts()) {
        WBT_TRY(files, workspace.open_data_files(options));
        database.data_files = std::move(files);
    }
    // Errors must stop the load here, or joining the threads would wait for its end.
    std::vector<std::jthread> threads;
    database.shared.stop_on(start_clients(database, threads));
    database.shared.stop_on(
        start_writers({options, workspace, database.shared, &database.wal, &database.turnstile}, threads));
    if (database.shared.await_start() && !options.wal.synchronous_commit) {
        database.shared.stop_on(run_wal_writer(database));
    }
    return {};
}

}  // namespace wbt::load
