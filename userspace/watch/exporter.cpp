#include "userspace/watch/exporter.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/eventfd.h>

#include <filesystem>
#include <thread>

#include "analysis/base/text.h"
#include "analysis/base/units.h"
#include "userspace/sys/files.h"

namespace wbt::watch {
namespace {

constexpr int idle_seconds = 3;
constexpr std::size_t largest_request = 16 * kib;
constexpr int most_descriptors = 512, spare_descriptors = 64;

union SocketAddress {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
};

std::optional<SocketAddress> socket_address(const ListenAddress& address) {
    const std::string& host = address.host;
    SocketAddress parsed{};
    const bool is_v6 = host.starts_with('[') && host.ends_with(']');
    parsed.any.sa_family = is_v6 ? AF_INET6 : AF_INET;
    parsed.v4.sin_port = htons(address.port);  // it has the same place in both
    const int status =
        is_v6 ? inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &parsed.v6.sin6_addr)
              : inet_pton(AF_INET, host.c_str(), &parsed.v4.sin_addr);
    return status == 1 ? std::optional(parsed) : std::nullopt;
}

class EventExporter final : public Exporter {
  public:
    explicit EventExporter(std::function<std::string()> scrape) : scrape_(std::move(scrape)) {}

    ~EventExporter() override { eventfd_write(stop_.get(), 1); }

    bool listen(const ListenAddress& address) {
        auto bound = socket_address(address);
        if (!bound || !loop_ || !stop_) return false;
        http_.reset(evhttp_new(loop_.get()));
        listener_ = evconnlistener_new_bind(loop_.get(), nullptr, nullptr,
                                            LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                            -1, &bound->any, sizeof *bound);
        if (!http_ || listener_ == nullptr) return false;
        evhttp_bind_listener(http_.get(), listener_);
        evconnlistener_set_error_cb(listener_, pause_accepting);
        socklen_t size = sizeof *bound;
        getsockname(evconnlistener_get_fd(listener_), &bound->any, &size);
        url_ = fmt::format("http://{}:{}/metrics", address.host, ntohs(bound->v4.sin_port));

        evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET);
        evhttp_set_timeout(http_.get(), idle_seconds);
        evhttp_set_max_headers_size(http_.get(), largest_request);
        evhttp_set_max_body_size(http_.get(), 0);
        evhttp_set_bevcb(http_.get(), admit, this);
        evhttp_set_gencb(http_.get(), answer, this);
        const auto end = [](int, short, void* loop) { event_base_loopbreak(static_cast<event_base*>(loop)); };
        event_base_once(loop_.get(), stop_.get(), EV_READ, end, loop_.get(), nullptr);
        thread_ = std::jthread([this] { event_base_dispatch(loop_.get()); });
        return true;
    }

    std::string url() const override { return url_; }

  private:
    static void pause_accepting(evconnlistener* listener, void* = nullptr) {
        constexpr timeval pause{0, 100'000};
        const auto resume = [](int, short, void* paused) {
            evconnlistener_enable(static_cast<evconnlistener*>(paused));
        };
        evconnlistener_disable(listener);
        event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume, listener, &pause);
    }

    static bufferevent* admit(event_base* loop, void* exporter) {
        const auto& self = *static_cast<EventExporter*>(exporter);
        // Near the limit of descriptors a crowd is let in slowly, so that traces can still be saved.
        const UniqueFd lowest_free(fcntl(self.stop_.get(), F_DUPFD_CLOEXEC, 0));
        if (!lowest_free ||
            lowest_free.get() >= std::min(getdtablesize() - spare_descriptors, most_descriptors))
            pause_accepting(self.listener_);
        bufferevent* stream = bufferevent_socket_new(loop, -1, 0);
        // libevent goes on reading while it writes an answer.
        if (stream != nullptr) bufferevent_setwatermark(stream, EV_READ, 0, 2 * largest_request);
        return stream;
    }

    static void answer(evhttp_request* request, void* exporter) {
        const evhttp_uri* uri = evhttp_request_get_evhttp_uri(request);
        const std::string_view raw = evhttp_request_get_uri(request);
        // The parser takes the word in "//metrics" for a host.
        const std::filesystem::path path =
            raw.starts_with('/') ? raw.substr(0, raw.find('?')) : evhttp_uri_get_path(uri);
        if (!is_within(to_lower(path.lexically_normal().string()), "/metrics"))
            return evhttp_send_error(request, HTTP_NOTFOUND, nullptr);
        const std::string text = static_cast<EventExporter*>(exporter)->scrape_();
        evkeyvalq* headers = evhttp_request_get_output_headers(request);
        evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
        evhttp_add_header(headers, "Connection", "close");
        evbuffer_add(evhttp_request_get_output_buffer(request), text.data(), text.size());
        evhttp_send_reply(request, HTTP_OK, "OK", nullptr);
    }

    std::function<std::string()> scrape_;
    UniqueFd stop_{eventfd(0, EFD_CLOEXEC)};
    std::unique_ptr<event_base, void (*)(event_base*)> loop_{event_base_new(), event_base_free};
    std::unique_ptr<evhttp, void (*)(evhttp*)> http_{nullptr, evhttp_free};
    evconnlistener* listener_ = nullptr;  // http_ frees it
    std::string url_;
    std::jthread thread_;  // last, so that it ends first
};

}  // namespace

Result<ListenAddress> parse_listen_address(std::string_view text) {
    text = trim(text);
    ListenAddress address;
    const std::size_t colon = text.rfind(':');
    const std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
    if (!host.empty() && to_lower(host) != "localhost") address.host = host;
    const auto port = number_in<std::uint16_t>(text.substr(colon + 1));
    if (!port || !socket_address(address)) {
        return fail_usage(fmt::format("'{}' is not a port, or an IP address and a port", text),
                          "write it like 9757, 192.0.2.7:9757 or [::1]:9757");
    }
    address.port = *port;
    return address;
}

Result<std::unique_ptr<Exporter>> Exporter::start(const ListenAddress& address,
                                                  std::function<std::string()> scrape) {
    auto exporter = std::make_unique<EventExporter>(std::move(scrape));
    if (exporter->listen(address)) return exporter;
    return fail(fmt::format("cannot listen on {}:{}", address.host, address.port),
                "a port above 1023 that nothing else uses (see ss -ltnp), on an address of this machine");
}

}  // namespace wbt::watch
