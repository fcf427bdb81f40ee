// Serves /metrics over HTTP.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "analysis/base/result.h"

namespace wbt::watch {

struct ListenAddress {
    std::string host = "127.0.0.1";  // an IPv4 address, or an IPv6 address in brackets
    int port = 0;
};

// "9757" and ":9757" are on loopback; "0.0.0.0:9757" and "[::]:9757" are not.
Result<ListenAddress> parse_listen_address(std::string_view text);

class Exporter {
  public:
    // `scrape` is called on a thread of its own, until this is destroyed.
    static Result<std::unique_ptr<Exporter>> start(const ListenAddress& address,
                                                   std::function<std::string()> scrape);
    virtual ~Exporter() = default;

    virtual std::string url() const = 0;
};

}  // namespace wbt::watch
