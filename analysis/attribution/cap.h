#pragma once

namespace wbt {

// The rate to which a volume is held. Only the limit that binds is non-zero.
struct Cap {
    double bytes_per_s = 0;
    double requests_per_s = 0;
};

}  // namespace wbt
