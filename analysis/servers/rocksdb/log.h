#pragma once

#include "analysis/servers/profile.h"

namespace wbt::rocksdb {

std::unique_ptr<NoticeReader> read_notices();
void note_options(std::string_view line, LogFigures& figures);
std::vector<Advice> advise_from_log(const Report& report);

}  // namespace wbt::rocksdb
