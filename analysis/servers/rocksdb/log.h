#pragma once

#include "analysis/servers/profile.h"

namespace wbt::rocksdb {

std::unique_ptr<NoticeReader> read_notices();

}  // namespace wbt::rocksdb
