#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "analysis/trace/entities.h"

namespace wbt {

// Names the functions of running processes, with bcc.
class UserSymbols {
  public:
    // "function", or "module+0xOFFSET", or "?" once the process has gone.
    std::string function_at(const Process& process, std::uint64_t address);

  private:
    std::map<std::uint64_t, std::unique_ptr<void, std::function<void(void*)>>> caches_;
};

}  // namespace wbt
