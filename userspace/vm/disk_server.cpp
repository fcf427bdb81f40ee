#include "userspace/vm/disk_server.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/nbd.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <array>
#include <cmath>

#include "userspace/sys/clock.h"

namespace wbt::vm {
namespace {

constexpr std::uint64_t largest_modelled_disk = 512 * gib;

template <class T>
std::string bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

// With several requests open, QEMU's NBD client holds an answer back until later ones have come. Its VMDK
// driver passes them on one at a time, in their order. So this goes before the image, and maps it in grains
// of 1 GiB.
std::string vmdk_preface(std::uint64_t image_bytes) {
    constexpr std::uint64_t sector = 512, grain = gib / sector, directory_at = 32, table_at = 33,
                            image_at = 2048;
    constexpr std::uint32_t version = 1, no_flags = 0, grains_in_table = 512;
    constexpr std::uint64_t descriptor_at = 1, descriptor_length = 20, no_second_directory = 0;
    std::string text = "KDMV" + bytes_of(htole32(version)) + bytes_of(no_flags);
    for (const std::uint64_t field : {image_bytes / sector, grain, descriptor_at, descriptor_length})
        text += bytes_of(htole64(field));
    text += bytes_of(htole32(grains_in_table));
    for (const std::uint64_t field : {no_second_directory, directory_at, image_at})
        text += bytes_of(htole64(field));
    text.resize(descriptor_at * sector);
    text += "CID=00000001\nparentCID=ffffffff\ncreateType=\"monolithicSparse\"\n";
    text.resize(directory_at * sector);
    text += bytes_of(htole32(table_at));
    text.resize(table_at * sector);
    for (std::uint64_t at = 0; at < image_bytes / sector; at += grain)
        text += bytes_of(htole32(image_at + at));
    text.resize(image_at * sector);
    return text;
}

class NbdSession {
  public:
    NbdSession(int socket, int image, std::uint64_t bytes, const DiskModel& model, GuestClock* clock)
        : socket_(socket),
          image_(image),
          bytes_(bytes),
          preface_(vmdk_preface(bytes)),
          queue_(model),
          clock_(clock) {}

    // Until the client goes.
    void serve() {
        prctl(PR_SET_TIMERSLACK, 1);
        for (bool is_open = greet(); is_open;) is_open = answer_request();
        shutdown(socket_, SHUT_RDWR);
    }

  private:
    static constexpr std::uint32_t largest_request = 32 * mib;

    bool send_all(std::string_view bytes) const {
        for (ssize_t sent = 0; !bytes.empty(); bytes.remove_prefix(sent)) {
            sent = TEMP_FAILURE_RETRY(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
            if (sent <= 0) return false;
        }
        return true;
    }

    bool receive(void* into, std::size_t size) const {
        for (auto *at = static_cast<char*>(into), *end = at + size; at < end;) {
            const ssize_t count = TEMP_FAILURE_RETRY(recv(socket_, at, end - at, MSG_WAITALL));
            if (count <= 0) return false;
            at += count;
        }
        return true;
    }

    // The protocol's "newstyle" handshake, not "fixed", in which a client has only the export's name to send.
    bool greet() const {
        std::array<char, 4 + 8 + 4 + 4> flags_and_option{};
        return send_all(std::string("NBDMAGICIHAVEOPT") + std::string(2, '\0')) &&
               receive(flags_and_option.data(), flags_and_option.size()) &&
               send_all(bytes_of(htobe64(preface_.size() + bytes_)) +
                        bytes_of(htobe16(NBD_FLAG_HAS_FLAGS | NBD_FLAG_SEND_FLUSH)) + std::string(124, '\0'));
    }

    // What QEMU writes to the preface is of no use to anyone.
    bool transfer(bool is_read, std::uint64_t offset) {
        if (offset < preface_.size())
            return !is_read || preface_.copy(data_.data(), data_.size(), offset) == data_.size();
        const auto at = static_cast<off_t>(offset - preface_.size());
        return (is_read ? pread(image_, data_.data(), data_.size(), at)
                        : pwrite(image_, data_.data(), data_.size(), at)) == std::ssize(data_);
    }

    // Both times are the host's.
    Micros due_time(Micros arrival, bool is_flush, std::uint64_t offset, std::uint64_t length) {
        constexpr Micros pause = 5 * millisecond;
        if (!is_flush && offset < preface_.size()) return arrival;
        const Micros lag = clock_ != nullptr ? clock_->lag(arrival - last_answer_ > pause) : 0;
        return lag +
               (is_flush ? queue_.flush(arrival - lag) : queue_.transfer(arrival - lag, offset, length));
    }

    bool answer_request() {
        nbd_request request{};
        if (!receive(&request, sizeof request)) return false;
        const std::uint32_t command = be32toh(request.type) & 0xffff, length = be32toh(request.len);
        const std::uint64_t offset = be64toh(request.from);
        if (command == NBD_CMD_DISC || length > largest_request) return false;
        const Micros arrival = trace_now();
        data_.resize(length);
        if (command == NBD_CMD_WRITE && !receive(data_.data(), length)) return false;
        const bool is_done = command == NBD_CMD_FLUSH || transfer(command == NBD_CMD_READ, offset);
        // The request's handle follows its first 8 bytes.
        std::string reply = bytes_of(htobe32(NBD_REPLY_MAGIC)) + bytes_of(htobe32(is_done ? 0 : EIO)) +
                            bytes_of(request).substr(8, 8);
        if (command == NBD_CMD_READ && is_done) reply += data_;
        const Micros due = due_time(arrival, command == NBD_CMD_FLUSH, offset, length);
        // Only the end of the connection cuts the wait short.
        for (pollfd end{socket_, POLLRDHUP, 0}; end.revents == 0 && trace_now() < due;) {
            const Micros wait = std::max<Micros>(due - trace_now(), 0);
            const timespec limit{wait / second, wait % second * 1000};
            ppoll(&end, 1, &limit, nullptr);
        }
        last_answer_ = trace_now();
        return send_all(reply);
    }

    int socket_, image_;
    std::uint64_t bytes_;
    std::string preface_, data_;
    DiskQueue queue_;
    GuestClock* clock_;
    Micros last_answer_ = 0;
};

}  // namespace

Micros DiskQueue::occupy(Micros now, double micros) {
    // A request that comes this soon after the last has been waiting in QEMU, and the disk was not idle.
    constexpr double handover = 2.0 * millisecond;
    const auto arrival = static_cast<double>(now);
    // A guest's clock can seem to jump back, after a reading that failed.
    busy_until_ = std::min(busy_until_, arrival + second);
    busy_until_ = (arrival < busy_until_ + std::min(handover, micros) ? busy_until_ : arrival) + micros;
    return std::llround(busy_until_);
}

Micros DiskQueue::transfer(Micros now, std::uint64_t offset, std::uint64_t bytes) {
    const auto time_for = [](std::uint64_t amount, std::uint64_t per_s) {
        return per_s == 0 ? 0 : static_cast<double>(amount) * second / static_cast<double>(per_s);
    };
    const Micros seek = std::exchange(head_, offset + bytes) == offset ? 0 : model_.seek;
    return occupy(now, static_cast<double>(seek + model_.latency) +
                           std::max(time_for(bytes, model_.bytes_per_s), time_for(1, model_.requests_per_s)));
}

Result<std::unique_ptr<DiskServer>> DiskServer::start(const DiskModel& model,
                                                      const std::filesystem::path& image, GuestClock* clock) {
    std::unique_ptr<DiskServer> server(new DiskServer());
    server->image_ = UniqueFd(open(image.c_str(), O_RDWR | O_CLOEXEC));
    if (!server->image_) return fail_errno(errno, "cannot serve " + image.string());
    WBT_TRY(sockets, SocketPair::create());
    server->sockets_ = std::move(sockets);
    const std::uint64_t bytes = lseek(server->image_.get(), 0, SEEK_END);
    if (bytes > largest_modelled_disk)
        return fail("a guest's disk can have at most " + format_bytes(largest_modelled_disk));
    server->thread_ = std::thread(&NbdSession::serve, NbdSession(server->sockets_.ours.get(),
                                                                 server->image_.get(), bytes, model, clock));
    return server;
}

DiskServer::~DiskServer() {
    if (!thread_.joinable()) return;
    shutdown(sockets_.ours.get(), SHUT_RDWR);
    thread_.join();
}

}  // namespace wbt::vm
