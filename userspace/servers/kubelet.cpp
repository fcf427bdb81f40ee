#include "userspace/servers/kubelet.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/inotify.h>

#include <future>
#include <mutex>

#include "analysis/base/text.h"
#include "userspace/servers/discovery.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/errand.h"

namespace wbt {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> entries_in(const fs::path& directory) {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator at(directory, error), end; at != end; at.increment(error))
        names.push_back(at->path().filename());
    return names;
}

// The recorder's thread must not wait for the disk of these directories, so it gets a copy.
class PodListing {
  public:
    void name(Process& process) {
        std::unique_lock lock(mutex_);
        const auto names = names_;
        lock.unlock();
        names->name(process);
    }

    void keep_current(const Errand::Recall& recall, std::promise<void>& listed) {
        // A watch of this kind does not keep its file system mounted.
        const UniqueFd changes(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
        for (bool first = true;; first = false) {
            const Micros began = thread_cpu_time();
            const bool notified = list(changes);
            if (first) listed.set_value();
            if (recall.wait(100 * (thread_cpu_time() - began))) return;
            if (recall.wait(notified ? 600 * second : 10 * second, {changes.get(), POLLIN})) return;
            for (std::array<char, 4096> news; read(changes.get(), news.data(), news.size()) > 0;) {
            }
        }
    }

  private:
    // False when changes will not be told, as before the kubelet's first start.
    bool list(const UniqueFd& changes) {
        const fs::path logs = "/var/log";
        const auto notify = [&](const fs::path& directory) {
            return inotify_add_watch(changes.get(), directory.c_str(), IN_CREATE | IN_MOVED_TO) >= 0;
        };
        const bool of_pods = notify(logs / "pods"), of_containers = notify(logs / "containers");
        for (const std::string& pod : entries_in(logs / "pods")) notify(logs / "pods" / pod);
        auto names = std::make_shared<PodNames>(PodNames::listed_in(logs));
        names->remember(*names_);
        const std::lock_guard lock(mutex_);
        names_ = std::move(names);
        return of_pods && of_containers;
    }

    std::mutex mutex_;
    std::shared_ptr<const PodNames> names_ = std::make_shared<PodNames>();
};

class Kubelet : public Discovery {
  public:
    std::vector<Option> options() override { return {}; }
    std::unique_ptr<Discovery> again() const override { return kubelet(); }

    Result<void> prepare(RecorderOptions& recorder) override {
        recorder.senses.name_pod = [listing = listing_](Process& process) { listing->name(process); };
        // The first events come before start(), and a process is named only once.
        const auto listed = std::make_shared<std::promise<void>>();
        const std::future<void> first_listing = listed->get_future();
        lister_.start([listing = listing_, listed](const Errand::Recall& recall) {
            listing->keep_current(recall, *listed);
        });
        first_listing.wait_for(std::chrono::seconds(1));
        return {};
    }

    void start(const EventSink&) override {}
    void stop() override { lister_.recall(100 * millisecond); }

  private:
    std::shared_ptr<PodListing> listing_ = std::make_shared<PodListing>();
    Errand lister_;
};

}  // namespace

// No name in Kubernetes has an underscore.
PodNames PodNames::listed_in(const fs::path& logs) {
    constexpr std::size_t short_id = 12;
    const Micros now = trace_now();
    PodNames names;
    // NAMESPACE_POD_UID/CONTAINER/
    for (const std::string& entry : entries_in(logs / "pods")) {
        const auto parts = split(entry, '_');
        if (parts.size() != 3 || parts[2].empty()) continue;
        // A container's link is made only once it runs, which is too late for its first writes.
        const std::vector<std::string> containers = entries_in(logs / "pods" / entry);
        names.by_uid_[std::string(parts[2])] = {fmt::format("{}/{}", parts[0], parts[1]),
                                                containers.size() == 1 ? containers[0] : "", now};
    }
    // POD_NAMESPACE_CONTAINER-ID.log, with its ID cut short where the whole would pass 255 bytes
    for (const std::string& entry : entries_in(logs / "containers")) {
        const auto parts = split(entry, '_');
        const std::size_t dash = parts.size() == 3 ? parts[2].rfind('-') : std::string_view::npos;
        if (dash == std::string_view::npos || parts[2].size() <= dash + short_id) continue;
        names.by_container_id_[std::string(parts[2].substr(dash + 1, short_id))] = {
            fmt::format("{}/{}", parts[1], parts[0]), std::string(parts[2].substr(0, dash)), now};
    }
    return names;
}

void PodNames::remember(const PodNames& earlier) {
    constexpr std::size_t most_names = 4096;
    const Micros oldest = trace_now() - 900 * second;
    for (const auto table : {&PodNames::by_uid_, &PodNames::by_container_id_}) {
        for (const auto& entry : earlier.*table) {
            if (entry.second.listed > oldest && (this->*table).size() < most_names)
                (this->*table).insert(entry);
        }
    }
}

void PodNames::name(Process& process) const {
    const CgroupOwner owner = owner_of_cgroup(process.cgroup);
    const Names* names = nullptr;
    if (const auto pod = by_uid_.find(owner.pod_uid); pod != by_uid_.end()) names = &pod->second;
    if (const auto one = by_container_id_.find(owner.container); one != by_container_id_.end())
        names = &one->second;
    if (names == nullptr) return;
    process.pod = names->pod;
    process.container_name = names->container;
}

std::unique_ptr<Discovery> kubelet() {
    return std::make_unique<Kubelet>();
}

}  // namespace wbt
