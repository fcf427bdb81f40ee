// One line for each server. FOLDER/ here defines wbt::FOLDER::profile(). The others also have
// userspace/servers/FOLDER/, which defines wbt::FOLDER::discovery() or wbt::FOLDER::locator().
// The first profile to give a thread a role wins, so a library comes before the programs that can embed it.
#pragma once

#define WBT_SERVERS(DESCRIBED, DISCOVERED, LOCATED) \
    DISCOVERED(postgres)                            \
    DESCRIBED(driver)                               \
    LOCATED(rocksdb)                                \
    LOCATED(mysql)                                  \
    LOCATED(etcd)                                   \
    LOCATED(redis)                                  \
    LOCATED(mongodb)                                \
    LOCATED(sqlite)
