// Reads the input as another tool's log, of whichever kind it looks like.
#include "analysis/import/import.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    std::ignore = wbt::parse_log({reinterpret_cast<const char*>(data), size}, "input");
    return 0;
}
