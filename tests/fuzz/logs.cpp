// Reads the input as another tool's log, of whichever kind it looks like.
#include "analysis/import/alignment.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    auto logs = wbt::parse_log({reinterpret_cast<const char*>(data), size}, "input");
    if (logs) std::ignore = wbt::place_logs(std::move(*logs), {}, nullptr);
    return 0;
}
