#include "userspace/load/writers.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "userspace/load/pacer.h"
#include "userspace/load/processes.h"
#include "userspace/sys/clock.h"

namespace wbt::load {
namespace {

class Writer {
  public:
    Writer(const WriterPlace& place, std::size_t index)
        : place_(place),
          index_(index),
          options_(place.options.writers[index]),
          shared_(place.shared),
          payload_(options_.is_direct() && options_.run != 0 ? options_.run / data_page_size * data_page_size
                                                             : mib),
          pacer_(make_pacer(pacing(), [this](const FileRange& range, unsigned flags) {
              return file_.sync_range(range.offset, range.length, flags);
          })) {}

    Result<void> run() {
        shared_.started.wait_until(never_ns);
        if (!await(options_.at)) return {};
        const auto stopped = keep_clients_out(Blocking::throughout);
        if (options_.method != WriterMethod::log) {
            const int flags =
                (options_.needs_filled_file() ? 0 : O_CREAT) | (options_.is_direct() ? O_DIRECT : 0);
            WBT_TRY(file, place_.workspace.open(FileKind::other, index_, flags));
            file_ = std::move(file);
        }
        const auto steps = static_cast<Micros>(options_.steps);
        for (Micros step = 0; step < steps && await(options_.at + options_.over * step / steps); ++step) {
            const auto blocked = keep_clients_out(Blocking::in_steps);
            WBT_CHECK(options_.method == WriterMethod::log ? write_log() : take_step());
        }
        ++shared_.writers_completed;
        return {};
    }

  private:
    std::unique_lock<std::mutex> keep_clients_out(Blocking when) const {
        return options_.blocking == when ? std::unique_lock(*place_.turnstile)
                                         : std::unique_lock<std::mutex>();
    }

    CheckpointOptions pacing() const {
        if (options_.method == WriterMethod::paced) return place_.options.checkpoint;
        return {.pacing = options_.method == WriterMethod::range ? Pacing::postgres : Pacing::none};
    }

    bool over() const { return shared_.stopped.is_open() || read_clock_ns() >= shared_.end_ns; }

    // False when the load ends first. Its end can move meanwhile.
    bool await(Micros time) const {
        constexpr Micros poll = 20 * millisecond;
        const std::int64_t due_ns = shared_.start_ns + to_ns(place_.options.timing.warm_up + time);
        while (!over() && read_clock_ns() < due_ns)
            shared_.stopped.wait_until(std::min(due_ns, read_clock_ns() + to_ns(poll)));
        return !over();
    }

    Result<void> write_log() const {
        WBT_TRY(position, place_.wal->insert(options_.step().bytes));
        shared_.log_bytes += options_.step().bytes;
        return place_.wal->flush(position);
    }

    Result<void> take_step() {
        const FileShape file = options_.file();
        const std::uint64_t most =
            file.run != 0 ? 1
                          : (options_.is_direct() ? payload_.size() : pacer_->append_size()) / data_page_size;
        for (std::uint64_t left = options_.step().pages(); left > 0 && !over();) {
            const std::uint64_t pages = std::min({left, most, file.pages() - next_page_});
            WBT_CHECK(transfer({0, file.position(next_page_) * data_page_size, pages * data_page_size}));
            next_page_ = (next_page_ + pages) % file.pages();
            left -= pages;
        }
        WBT_CHECK(pacer_->finish());
        switch (options_.method) {
            case WriterMethod::fsync:
                return file_.sync(SyncCall::fsync);
            case WriterMethod::fdatasync:
                return file_.sync(SyncCall::fdatasync);
            case WriterMethod::paced:
                return file_.sync(place_.options.checkpoint.final_sync());
            default:
                return {};
        }
    }

    Result<void> transfer(const FileRange& range) {
        if (options_.method == WriterMethod::read) return file_.read(payload_, range.offset, range.length);
        WBT_CHECK(pacer_->before_write(range.length));
        WBT_CHECK(file_.write(payload_, range.offset, range.length, pacer_->write_flags()));
        return pacer_->after_write(range);
    }

    WriterPlace place_;
    std::size_t index_;
    const WriterOptions& options_;
    SharedState& shared_;
    Payload payload_;
    LoadFile file_;
    std::unique_ptr<Pacer> pacer_;
    std::uint64_t next_page_ = 0;
};

}  // namespace

Result<void> start_writers(const WriterPlace& place, std::vector<std::jthread>& threads) {
    try {
        for (std::size_t index = 0; index < place.options.writers.size(); ++index) {
            if (place.options.writers[index].is_of_clients() != (place.wal != nullptr)) continue;
            threads.emplace_back([place, index] {
                prctl(PR_SET_NAME, writer_comm);
                place.shared.stop_on(Writer(place, index).run());
            });
        }
    } catch (const std::system_error& error) {
        return fail_errno(error.code().value(), "cannot start a writer");
    }
    return {};
}

Result<void> run_writers(const LoadOptions& options, const Workspace& workspace, const SharedMemory& memory) {
    std::vector<std::jthread> threads;
    memory.state().stop_on(start_writers({options, workspace, memory.state()}, threads));
    memory.state().await_start();
    return {};
}

}  // namespace wbt::load
