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
    NbdSession(int socket, int image, std::uint64_t bytes, const DiskModel& model)
        : socket_(socket), image_(image), bytes_(bytes), preface_(vmdk_preface(bytes)), queue_(model) {}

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

    bool answer_request() {
        nbd_request request{};
        if (!receive(&request, sizeof request)) return false;
        const std::uint32_t command = be32toh(request.type) & 0xffff, length = be32toh(request.len);
        const std::uint64_t offset = be64toh(request.from);
        if (command == NBD_CMD_DISC || length > largest_request) return false;
        const Micros due = command == NBD_CMD_FLUSH ? queue_.flush(trace_now())
                                                    : queue_.transfer(trace_now(), offset, length);
        data_.resize(length);
        if (command == NBD_CMD_WRITE && !receive(data_.data(), length)) return false;
        const bool is_done = command == NBD_CMD_FLUSH || transfer(command == NBD_CMD_READ, offset);
        // The request's handle follows its first 8 bytes.
        std::string reply = bytes_of(htobe32(NBD_REPLY_MAGIC)) + bytes_of(htobe32(is_done ? 0 : EIO)) +
                            bytes_of(request).substr(8, 8);
        if (command == NBD_CMD_READ && is_done) reply += data_;
        // Only the end of the connection cuts the wait short.
        for (pollfd end{socket_, POLLRDHUP, 0}; end.revents == 0 && trace_now() < due;) {
            const Micros wait = std::max<Micros>(due - trace_now(), 0);
            const timespec limit{wait / second, wait % second * 1000};
            ppoll(&end, 1, &limit, nullptr);
        }
        return send_all(reply);
    }

    int socket_, image_;
    std::uint64_t bytes_;
    std::string preface_, data_;
    DiskQueue queue_;
};

}  // namespace

Micros DiskQueue::occupy(Micros now, double micros) {
    // A request that comes this soon after the last has been waiting in QEMU, and the disk was not idle.
    constexpr double handover = 2.0 * millisecond;
    const auto arrival = static_cast<double>(now);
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
                                                      const std::filesystem::path& image) {
    std::unique_ptr<DiskServer> server(new DiskServer());
    server->image_ = UniqueFd(open(image.c_str(), O_RDWR | O_CLOEXEC));
    std::array<int, 2> ends{};
    if (!server->image_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        return fail_errno(errno, "cannot serve " + image.string());
    server->server_ = UniqueFd(ends[0]);
    server->client_ = UniqueFd(ends[1]);
    fcntl(ends[1], F_SETFD, 0);
    const std::uint64_t bytes = lseek(server->image_.get(), 0, SEEK_END);
    if (bytes > largest_modelled_disk)
        return fail("a guest's disk can have at most " + format_bytes(largest_modelled_disk));
    server->thread_ =
        std::thread(&NbdSession::serve, NbdSession(ends[0], server->image_.get(), bytes, model));
    return server;
}

DiskServer::~DiskServer() {
    if (!thread_.joinable()) return;
    shutdown(server_.get(), SHUT_RDWR);
    thread_.join();
}

}  // namespace wbt::vm
