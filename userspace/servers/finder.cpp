// Has the servers that show up in a recording described, and follows their logs.
#include <fmt/core.h>
#include <linux/capability.h>

#include <condition_variable>
#include <thread>

#include "analysis/base/text.h"
#include "userspace/servers/discovery.h"
#include "userspace/servers/locator.h"
#include "userspace/servers/log_tail.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/processes.h"
#include "userspace/sys/user.h"

namespace wbt {
namespace {

constexpr auto log_period = std::chrono::milliseconds(250);
constexpr auto stop_patience = std::chrono::seconds(1);
constexpr std::size_t most_servers = 256, most_leads = 4096;
// Settings change, and a server that was starting may have been unreadable.
constexpr Micros lead_period = 10 * second, first_retry = 50 * millisecond;

// Its thread reads from the disk that is being watched, and so may have to be left behind.
class Search {
  public:
    using Lead = std::tuple<const Locator*, pid_t, std::string>;  // a process, or else a place

    void add(Lead lead) {
        const std::lock_guard lock(mutex_);
        if (followed_.size() >= most_leads) followed_.clear();
        Micros& due = followed_[lead];
        if (trace_now() < due || leads_.size() >= most_leads) return;
        due = trace_now() + lead_period;
        leads_.push_back(std::move(lead));
        woken_.notify_one();
    }

    void run(EventSink sink) {
        std::unique_lock lock(mutex_);
        sink_ = std::move(sink);
        const EventSink submit = [this](const Event& event) {
            const std::lock_guard guard(mutex_);
            if (!abandoned_) sink_(event);
        };
        for (bool last = false; !last;) {
            woken_.wait_for(lock, pause(), [this] { return stopping_ || !leads_.empty(); });
            last = stopping_;
            std::vector<Lead> leads = std::exchange(leads_, {});
            lock.unlock();
            for (const auto& [lead, retry] : retries_) {
                if (last || retry.due <= trace_now()) leads.push_back(lead);
            }
            for (const Lead& lead : leads) {
                if (follow(lead, submit) || !is_running(lead))
                    retries_.erase(lead);
                else
                    postpone(lead);
            }
            for (auto& [place, known] : servers_) {
                if (known.log && !last) known.log->read(submit);
                if (known.log && last) known.log->finish(submit);
            }
            lock.lock();
        }
        stopping_ = false;
        woken_.notify_all();
    }

    void stop() {
        std::unique_lock lock(mutex_);
        stopping_ = true;
        woken_.notify_all();
        woken_.wait_for(lock, stop_patience, [this] { return !stopping_; });
        abandoned_ = true;
    }

  private:
    struct Known {
        std::string name;
        Settings facts;
        std::optional<LogTail> log;
    };

    struct Retry {
        Micros due = 0, wait = 0;
    };

    static bool is_running(const Lead& lead) {
        const auto& [locator, pid, place] = lead;
        return pid != 0 && lists(locator->profile.programs, comm_of(pid));
    }

    // A process gives a lead only once, and may not have opened its files by then.
    void postpone(const Lead& lead) {
        if (retries_.size() >= most_servers && !retries_.contains(lead)) return;
        Retry& retry = retries_[lead];
        retry.wait = std::clamp(2 * retry.wait, first_retry, lead_period);
        retry.due = trace_now() + retry.wait;
    }

    // Many logs are read less often. Their lines bear their own times.
    std::chrono::microseconds pause() const {
        const auto logs =
            std::ranges::count_if(servers_, [](const auto& one) { return one.second.log.has_value(); });
        std::chrono::microseconds pause = logs == 0 ? std::chrono::hours(1) : log_period * (1 + logs / 16);
        for (const auto& [lead, retry] : retries_)
            pause = std::min(pause, std::chrono::microseconds(retry.due - trace_now()));
        return pause;
    }

    // A server that is started again keeps its name, and its place in its log.
    void succeed(const Lead& key) {
        const auto ended = std::ranges::find_if(servers_, [&](const auto& one) {
            const auto& [locator, pid, place] = one.first;
            return locator == std::get<0>(key) && place == std::get<2>(key) && pid != 0 &&
                   has_ended(handle_of(pid));
        });
        if (ended == servers_.end()) return;
        auto entry = servers_.extract(ended);
        entry.key() = key;
        if (entry.mapped().log) entry.mapped().log->set_pid(std::get<1>(key));
        servers_.insert(std::move(entry));
    }

    // False when it finds no server.
    bool follow(const Lead& lead, const EventSink& submit) {
        const auto& [locator, pid, place] = lead;
        std::optional<Located> found = pid != 0 ? locator->of_process(pid) : locator->at(place);
        if (!found || found->server.data_directory.empty()) return false;
        Server& server = found->server;
        const Lead key(locator, server.pid.value_or(0), server.data_directory);
        if (!servers_.contains(key)) succeed(key);
        if (servers_.size() >= most_servers && !servers_.contains(key)) return true;
        Known& known = servers_[key];
        if (known.name.empty()) {
            const std::size_t number = ++counts_[locator];
            known.name = number == 1 ? std::string(locator->profile.name)
                                     : fmt::format("{}-{}", locator->profile.name, number);
        }
        if (!known.log && !found->log.empty()) {
            known.log.emplace(found->log, locator->profile.notice_reader(), server.pid.value_or(0));
            if (!known.log->read(submit)) known.log.reset();
        }
        server.follows_log = known.log.has_value();
        server.is_subject = false;
        Settings facts = stored_settings({.servers = {{known.name, std::move(server)}}});
        if (std::exchange(known.facts, facts) != facts) submit(ServerFound{trace_now(), std::move(facts)});
        return true;
    }

    std::mutex mutex_;
    std::condition_variable woken_;
    std::vector<Lead> leads_;
    std::map<Lead, Micros> followed_;  // and when it may be again
    EventSink sink_;
    bool stopping_ = false, abandoned_ = false;

    std::map<Lead, Known> servers_;  // these three are the thread's own
    std::map<const Locator*, std::size_t> counts_;
    std::map<Lead, Retry> retries_;
};

class Finder : public Discovery {
  public:
    std::vector<Option> options() override { return {}; }

    std::unique_ptr<Discovery> again() const override { return finder(); }

    Result<void> prepare(RecorderOptions& recorder) override {
        const bool reads_files = has_capability(CAP_DAC_READ_SEARCH) || has_capability(CAP_DAC_OVERRIDE);
        if (!reads_files || !has_capability(CAP_SYS_PTRACE)) {
            recorder.limitations.push_back(fmt::format(
                "without {}, another user's server has no settings, roles or statements, and a log that it "
                "keeps on another disk is traced only with a --path of its own",
                reads_files ? "CAP_SYS_PTRACE" : "CAP_DAC_READ_SEARCH"));
        }
        recorder.senses.role_finders.emplace_back([search = search_](const Process& process) {
            const auto pid = static_cast<pid_t>(process.pid);
            for (const Locator* locator : all_locators()) {
                if (locator->of_process == nullptr || !lists(locator->profile.programs, process.comm))
                    continue;
                search->add({locator, pid, ""});
                if (locator->role_of != nullptr) return locator->role_of(pid);
            }
            return std::string();
        });
        recorder.senses.file_watchers.emplace_back([search = search_](const std::string& path) {
            for (const Locator* locator : all_locators()) {
                const std::string_view place = locator->place_of != nullptr ? locator->place_of(path) : "";
                if (!place.empty()) search->add({locator, 0, std::string(place)});
            }
        });
        return {};
    }

    void start(const EventSink& sink) override {
        std::thread([search = search_, sink] { search->run(sink); }).detach();
    }

    void stop() override { search_->stop(); }

  private:
    std::shared_ptr<Search> search_ = std::make_shared<Search>();
};

}  // namespace

std::unique_ptr<Discovery> finder() {
    return std::make_unique<Finder>();
}

}  // namespace wbt
