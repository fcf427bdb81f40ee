#pragma once

#include "analysis/servers/profile.h"

namespace wbt::rocksdb {

std::unique_ptr<NoticeReader> read_notices();
void note_options(std::string_view line, LogFigures& figures);

// From the values that the options have now.
Advice more_memtables(double count);
Advice more_level0_files(double slowdown_at, double stop_at);

std::vector<Advice> advise_from_log(const Report& report);

}  // namespace wbt::rocksdb
