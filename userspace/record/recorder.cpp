#include "userspace/record/recorder.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <chrono>
#include <fstream>

#include "userspace/probe/decoder.h"
#include "userspace/record/late_mounts.h"
#include "userspace/record/sorter.h"
#include "userspace/record/trace_file.h"
#include "userspace/record/vigil.h"
#include "userspace/record/wall_clock.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/machine.h"
#include "userspace/sys/pid_namespace.h"

namespace wbt {
namespace {

constexpr auto poll_period = std::chrono::milliseconds(25);
constexpr auto creation_patience = std::chrono::milliseconds(500);
// How long an event may take to arrive: from another CPU, or from submit().
constexpr Micros arrival_delay = 50 * millisecond;
// Waking the analysis costs more than the few events of a rest do.
constexpr Micros resting_delivery_period = 400 * millisecond;
constexpr Micros sighting_period = 100 * millisecond;
constexpr std::size_t most_undelivered_events = 65536;

// Among thousands of runnable threads no share of the CPU keeps the ring from overflowing. Real time is
// safe here, as the thread sleeps between any two rounds. On Linux both calls raise the one thread.
void outrank_the_load() {
    const sched_param lowest{.sched_priority = 1};
    if (sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest) != 0)
        setpriority(PRIO_PROCESS, 0, -20);
}

class ThreadedRecorder final : public Recorder {
  public:
    Result<void> prepare(RecorderOptions options) {
        if (options.reach == Reach::mounts_beneath) late_mounts_.emplace();
        WBT_TRY(storage, describe_storage(options.paths, options.reach));
        storage_ = std::move(storage);
        metadata_ = describe_machine(storage_);
        tuning_ = tuning_of(metadata_);
        metadata_.command = options.command;
        metadata_.traced = options.trace_kernel;
        metadata_.calls_hooked = options.trace_kernel && options.hook_calls;
        metadata_.slower_than = options.slower_than;
        metadata_.victims = options.victims;
        metadata_.servers = std::move(options.servers);
        metadata_.checkpoints_known = options.checkpoints_known;
        metadata_.expects_load = options.expects_load;
        metadata_.limitations.assign(options.limitations.begin(), options.limitations.end());
        metadata_.unseen.insert(metadata_.unseen.end(), options.unseen.begin(), options.unseen.end());
        metadata_.lacks = options.lacks;
        if (options.trace_kernel) WBT_CHECK(open_session(options));
        if (options.output.empty()) return {};
        output_name_ = options.output;
        // Its file system may be the one that is stalled, and the trace must not wait for the recovery.
        unused_output_ = std::async(create_output_file, output_name_);
        if (unused_output_.wait_for(creation_patience) == std::future_status::timeout || unused_output_.get())
            return {};
        return Failure(unused_output_.get().error());
    }

    ~ThreadedRecorder() override {
        std::ignore = stop();
        if (unused_output_.valid() && unused_output_.get()) unlink(output_name_.c_str());
    }

    const Metadata& metadata() const override { return metadata_; }

    Result<void> start(const std::function<EventSink(const Metadata&)>& make_sink) override try {
        if (session_) {
            if (running_backends_) session_->enter_backends(running_backends_());
            metadata_.finds_earlier_waits = session_->sweep();
            // Of what came before the start, only the names matter.
            decoder_->drain();
            session_->take_skipped_hooks();
            // So that no page of ours has to be read back from the disk that we watch stall.
            mlockall(MCL_CURRENT | MCL_ONFAULT);
        }
        metadata_.start = delivered_until_ = trace_now();
        metadata_.start_unix = unix_now();
        if (decoder_) decoder_->begin(metadata_.start);
        wall_clock_ = WallClockWatch(metadata_.start_unix - metadata_.start);
        sorter_.emplace(metadata_.start);
        if (session_ && session_->may_rest()) {
            vigil_.emplace(
                *session_, *decoder_, running_backends_,
                [this](Event&& event) { sorter_->add(std::move(event)); }, metadata_.start);
        }
        if (unused_output_.valid()) file_.emplace(std::move(unused_output_), output_name_, metadata_);
        deliverer_.emplace(most_undelivered_events, [sink = make_sink(metadata_),
                                                     raised = !session_](const EventBatch& batch) mutable {
            // It can be busy all the time, so it only gets a larger share.
            if (!std::exchange(raised, true)) setpriority(PRIO_PROCESS, 0, -20);
            batch.for_each(sink);
        });
        thread_ = std::thread([this] { run(); });
        return {};
    } catch (const std::system_error& error) {
        return fail_errno(error.code().value(), "cannot start the recorder's threads");
    }

    void submit(Event event) override {
        const std::lock_guard lock(mutex_);
        submitted_.push_back(std::move(event));
    }

    void stay_awake_until(Micros time) override {
        if (vigil_) vigil_->stay_awake_until(time);
    }

    void review_settings() override {
        if (trace_now() < next_review_) return;
        next_review_ = trace_now() + second / 2;
        Settings tuning = read_tuning(storage_.disks);
        if (std::exchange(tuning_, tuning) != tuning) submit(Retuning{trace_now(), std::move(tuning)});
    }

    bool broken() const override { return file_ && file_->failed(); }

    Result<void> stop() override {
        if (!thread_.joinable()) return {};
        std::unique_lock lock(mutex_);
        stopping_ = true;
        lock.unlock();
        stop_asked_.notify_one();
        thread_.join();
        decoder_.reset();
        session_.reset();
        deliverer_.reset();
        return file_ ? file_->close() : Result<void>();
    }

  private:
    Result<void> open_session(const RecorderOptions& options) {
        WBT_CHECK(require_block_devices(storage_));
        // It takes as long as the rest of the start, and is too much work for the thread that outranks the
        // load.
        auto symbols = std::async([] { return KernelSymbols(std::ifstream("/proc/kallsyms")); });
        WBT_TRY(session, Session::open(storage_, {options.hook_calls, options.user_stacks,
                                                  options.senses.layout, options.may_rest}));
        session_ = std::move(session);
        if (!options.may_rest) cpu_gauge_.emplace();
        metadata_.times_async_io = session_->times_async_io();
        metadata_.follows_wakeups = true;
        running_backends_ = options.senses.running_backends;
        metadata_.recorder_pid = session_->own_pid();
        const auto sort = [this](Event&& event) {
            if (sorter_) sorter_->add(std::move(event));
        };
        decoder_.emplace(*session_, storage_.file_systems, options.senses, sort, symbols.get());
        metadata_.lacks.insert(metadata_.lacks.end(), session_->lacks().begin(), session_->lacks().end());
        for (const Lack& lack : session_->lacks())
            metadata_.limitations.emplace_back(std::string(lack.words));
        if (!KernelSymbols::visible()) {
            metadata_.limitations.emplace_back(
                "kernel addresses are hidden (kernel.kptr_restrict, or no CAP_SYSLOG): where a task waited "
                "is unknown, and locks, dirty throttling and I/O limits are not recognised");
            metadata_.unseen.push_back({BlindKind::no_symbols});
        }
        if (pid_namespace() != 0) {
            metadata_.limitations.emplace_back(
                "this is a pid namespace: a process outside it is shown with its pid on the host, has no "
                "role, and no stack while it still waits");
            // A pid that is not from here may not be the host's either.
            if (!std::ranges::all_of(options.victims.pids, pid_exists))
                metadata_.unseen.push_back({BlindKind::pid_namespace});
        }
        return {};
    }

    void run() {
        if (session_) outrank_the_load();
        for (bool last = false; !last;) {
            std::unique_lock lock(mutex_);
            const auto nap =
                is_resting() ? std::chrono::microseconds(vigil_->next_look() - trace_now()) : poll_period;
            last = stop_asked_.wait_for(lock, nap, [this] { return stopping_; });
            const Micros now = trace_now();
            std::vector<Event> submitted = std::exchange(submitted_, {});
            lock.unlock();
            const bool caught_up = !session_ || read_kernel(now, last);
            if (const Micros step = wall_clock_.take_step(); step != 0) sorter_->add(ClockStep{now, step});
            for (Event& event : submitted) sorter_->add(std::move(event));
            if (last) deliverer_->lift_limit();
            const bool is_due = !is_resting() || now - delivered_until_ >= resting_delivery_period;
            if ((caught_up && is_due) || last) deliver(sorter_->release(last ? now : now - arrival_delay));
        }
    }

    bool is_resting() const { return vigil_ && vigil_->is_resting(); }

    bool read_kernel(Micros now, bool last) {
        if (vigil_) vigil_->look(now);
        if (!is_resting()) session_->find_unhooked_sleeps(now);
        if (!decoder_->drain()) return false;
        if (vigil_ && !last) vigil_->rest_if_due();
        if (!is_resting() && (last || now >= next_sighting_)) {
            next_sighting_ = now + sighting_period;
            decoder_->sight_unfinished(now,
                                       std::min(last ? metadata_.slower_than : second, sighting_period / 2));
        }
        if (last || now >= next_gauge_) {
            next_gauge_ = now + second / 2;
            if (const auto memory = read_dirty_memory()) sorter_->add(*memory);
            if (const auto use = cpu_gauge_ ? cpu_gauge_->read() : std::nullopt) sorter_->add(*use);
            if (const std::uint64_t skipped = session_->take_skipped_hooks(); skipped > 0) {
                sorter_->add(Loss{now, 0, skipped, std::string(skipped_hooks_counter)});
            }
            if (late_mounts_) {
                for (const std::string& point : late_mounts_->points(storage_))
                    sorter_->add(Blindness{now, BlindKind::mount_beneath, point});
            }
        }
        return true;
    }

    void deliver(EventBatch batch) {
        if (file_) batch.for_each([this](const Event& event) { file_->add(event); });
        const Micros until = time_of(batch.blocks.back().back());
        const std::size_t size = batch.size();
        if (undelivered_ > 0) {
            EventBatch::Block& block = batch.blocks.front();
            const Micros first = time_of(block.front());
            block.insert(block.begin(),
                         Loss{first, first - delivered_until_, undelivered_, "analysis_behind"});
        }
        const bool taken = deliverer_->offer(std::move(batch));
        undelivered_ = taken ? 0 : undelivered_ + size;
        if (taken) delivered_until_ = until;
    }

    Storage storage_;
    std::optional<LateMounts> late_mounts_;
    Metadata metadata_;
    std::unique_ptr<Session> session_;
    std::function<std::vector<wbt_backend>()> running_backends_;
    std::optional<Decoder> decoder_;
    std::optional<Vigil> vigil_;
    std::optional<Sorter> sorter_;
    TraceFile::Creation unused_output_;
    std::string output_name_;
    std::optional<TraceFile> file_;
    std::optional<Worker<EventBatch>> deliverer_;
    WallClockWatch wall_clock_{0};
    Micros delivered_until_ = 0;
    std::uint64_t undelivered_ = 0;
    Micros next_sighting_ = 0;
    Micros next_gauge_ = 0;
    std::optional<CpuGauge> cpu_gauge_;
    Settings tuning_;
    Micros next_review_ = 0;

    std::mutex mutex_;
    std::condition_variable stop_asked_;
    std::vector<Event> submitted_;
    bool stopping_ = false;
    std::thread thread_;
};

}  // namespace

Result<std::unique_ptr<Recorder>> Recorder::open(RecorderOptions options) {
    auto recorder = std::make_unique<ThreadedRecorder>();
    WBT_CHECK(recorder->prepare(std::move(options)));
    return recorder;
}

}  // namespace wbt
