#include "userspace/sys/errand.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <thread>

namespace wbt {

Errand::Recall::Recall() : signal_(eventfd(0, EFD_CLOEXEC)) {}

bool Errand::Recall::wait(Micros longest, Awaited awaited) const {
    std::array<pollfd, 2> files{{{signal_.get(), POLLIN, 0}, {awaited.fd, awaited.events, 0}}};
    const timespec limit{longest / second, longest % second * 1000};
    ppoll(files.data(), files.size(), &limit, nullptr);
    return is_given_;
}

void Errand::start(std::function<void(const Recall&)> work) {
    recall_ = std::make_shared<Recall>();
    std::promise<void> end;
    ended_ = end.get_future();
    std::thread([work = std::move(work), recall = recall_, end = std::move(end)]() mutable {
        std::exchange(work, nullptr)(*recall);
        end.set_value();
    }).detach();
}

void Errand::recall(Micros patience) {
    if (!recall_) return;
    recall_->is_given_ = true;
    eventfd_write(recall_->signal_.get(), 1);
    ended_.wait_for(std::chrono::microseconds(patience));
}

}  // namespace wbt
