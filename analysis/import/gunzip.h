#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "analysis/base/result.h"

struct z_stream_s;

namespace wbt {

// Unpacks a gzip file that comes in pieces. It can have several members, as `cat *.gz` makes.
class Gunzip {
  public:
    explicit Gunzip(std::string file);
    ~Gunzip();

    static bool is_gzip(std::string_view start) { return start.starts_with("\x1f\x8b"); }

    Result<void> read(std::string_view bytes, const std::function<Result<void>(std::string_view)>& sink);
    Result<void> finish() const;

  private:
    std::string file_;
    std::unique_ptr<z_stream_s> stream_;
    std::size_t packed_ = 0, unpacked_ = 0;
    bool at_end_ = false;
};

}  // namespace wbt
