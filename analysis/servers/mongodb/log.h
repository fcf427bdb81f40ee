#pragma once

#include "analysis/servers/profile.h"

namespace wbt::mongodb {

std::unique_ptr<NoticeReader> read_notices();

}  // namespace wbt::mongodb
